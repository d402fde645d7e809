description: A newcomer meets one member, then some of their contacts, then some of theirs.

seed: 1
steps: 20
directed: true
arrivals: 100

agents:
  member:
    behaviour:
      kind: forest_fire
      p_forward: 0.37  # how readily introductions spread; much more makes a very dense network
      p_backward: 0.9  # how readily they spread against a tie's direction, as a share of that

metrics: [nodes, edges, mean_degree, effective_diameter]
