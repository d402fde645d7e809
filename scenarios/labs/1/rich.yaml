description: Newcomers prefer those who already have many ties.

seed: 1                # another seed gives another run of the same rules
steps: 20
arrivals: 100          # newcomers in each step

agents:
  member:
    links: 2           # ties that each newcomer makes
    behaviour:
      kind: preferential
      power: 1         # 0 ignores popularity; above 1 exaggerates it

metrics: [nodes, mean_degree, max_degree, degree_gini]
