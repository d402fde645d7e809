description: The baseline. Newcomers choose at random, so only arriving early gives an edge.

seed: 1
steps: 20
arrivals: 100          # newcomers in each step

agents:
  stranger:
    links: 2           # ties that each newcomer makes; 2.5 would be 2 or 3, half and half
    behaviour: uniform

# Compare the largest degree with that of the scenario `preferential`.
metrics: [nodes, edges, mean_degree, max_degree, average_clustering]
