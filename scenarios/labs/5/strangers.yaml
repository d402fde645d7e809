description: Members choose everybody at random, and signs too. Nobody follows a rule.

seed: 1
steps: 20
directed: true
arrivals: 50

agents:
  member:
    links: 2
    behaviour: uniform
    signs: {negative: 0.25}
    active:
      rate: 0.3
      behaviour: uniform

metrics: [nodes, edges, reciprocity, negative_share]
