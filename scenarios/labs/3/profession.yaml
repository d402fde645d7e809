description: A profession in which newcomers seek out the well connected, and their own group.

seed: 1
steps: 20
start: {complete: 10}  # ten founders, who all know each other
arrivals: 100

attributes:
  group: {majority: 0.8, minority: 0.2}

agents:
  member:
    links: 2
    behaviour: {kind: preferential, attribute: group, homophily: 0.8}

metrics: [share, top_share]
