description: How strong must the pull of the well connected be before one agent takes everything?

# An agent is chosen in proportion to degree^power. Up to power 1, the best connected of the 2,000
# agents is tied to a small part of them. By power 2, it is tied to nearly all.

scenario: preferential   # a gallery name, or your own file
metrics: [max_degree, degree_gini, average_clustering]
replicates: 20           # runs for each value; more give narrower intervals

sweep:                   # any key of the scenario, with dots between its levels
  agents.follower.behaviour.power: {from: 0, to: 2, by: 0.25}    # or a list: [0, 1, 2]
