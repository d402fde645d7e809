description: Every newcomer makes the same number of ties, and prefers the popular.

seed: 1
steps: 20
arrivals: 100

agents:
  member:
    links: 5
    behaviour: preferential

metrics: [nodes, edges, mean_degree, effective_diameter]
