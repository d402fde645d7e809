description: Members return ties and meet friends of friends. Some ties are hostile.

seed: 1
steps: 20
directed: true
arrivals: 50

agents:
  member:
    links: 2
    behaviour: uniform   # newcomers meet people at random
    signs:
      negative: 0.25     # the chance that a tie is hostile, when nothing else decides
      balance: 0.9       # the chance that the ties around it decide, if there are any
    active:              # what members do in later steps
      rate: 0.3          # turns a step, on average
      behaviour:         # one of these is drawn for each tie, by its weight
        - {kind: reciprocate, weight: 0.4}
        - {kind: close_triad, weight: 0.4}
        - {kind: uniform, weight: 0.2}

metrics: [nodes, edges, reciprocity, negative_share]
