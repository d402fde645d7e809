description: What would make friends less alike in their drinking?

scenario: hill/fitted.yaml
set: {steps: 3}        # three more years
metrics: [morans_i.alcohol, edges]
replicates: 40

arms:
  no_selection:        # pupils choose friends without regard to drinking
    set: {actor_oriented.ties.terms.similarity:alcohol: 0}
  no_influence:        # pupils drink without regard to their friends
    set: {actor_oriented.attributes.alcohol.terms.average_similarity: 0}
