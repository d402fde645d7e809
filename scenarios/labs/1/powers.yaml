description: How does inequality depend on the pull of popularity?

scenario: rich.yaml
metrics: [max_degree, degree_gini]
replicates: 20         # runs for each value

sweep:
  agents.member.behaviour.power: [0, 0.5, 1, 1.5, 2]
