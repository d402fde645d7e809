description: Ilhan and Öğüdücü's study of how the power of attachment shapes a growing network.

# "A Study on Generation of Synthetic Evolving Social Graph", ICAART 2013. This is their network
# SD1. For SD2 to SD7, change `links` and `power`:
#   links 2 or 3 with power 1, 1.4 or 2; and links 10 with power 1.
seed: 1
steps: 11
# A first network, then ten periods of 2,000 to 3,000 arrivals. The paper gives only the total,
# 32,567, so the parts are made up to match it.
arrivals: [7500, 2310, 2870, 2140, 2660, 2490, 2950, 2080, 2720, 2230, 2617]

agents:
  follower:
    links: 2
    behaviour:
      kind: preferential
      power: 1.0
      appeal: 1        # the paper does not say; its clustering figures fit this value

metrics: [nodes, edges, radius, diameter, effective_diameter, average_clustering]
