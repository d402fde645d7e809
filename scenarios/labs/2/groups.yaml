description: A fifth of the newcomers are a minority. All prefer the popular, and their own group.

seed: 1
steps: 20
start: {complete: 10}  # ten founders, who all know each other
arrivals: 100

attributes:
  group: {majority: 0.8, minority: 0.2}

agents:
  member:
    links: 2
    behaviour:
      kind: preferential
      power: 1         # 0 ignores popularity
      attribute: group
      homophily: 0.8   # 0.5 is no preference; 1 is own group only; 0 is the other group only

metrics: [share, top_share, assortativity]
