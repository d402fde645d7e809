description: Newcomers follow the rule in introductions.py.

seed: 1
steps: 10
arrivals: 50

agents:
  member:
    links: 3
    behaviour:
      kind: introduced
      p_introduced: 0.6

metrics: [nodes, edges, max_degree, average_clustering]
