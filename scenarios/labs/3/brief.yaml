description: Does a quota of five steps leave a mark? And does it matter which five?

scenario: profession.yaml
replicates: 30

arms:
  first_five:
    - {at: 1, set: {attributes.group: {majority: 0.5, minority: 0.5}}}
    - {at: 6, set: {attributes.group: {majority: 0.8, minority: 0.2}}}
  last_five:
    - {at: 16, set: {attributes.group: {majority: 0.5, minority: 0.5}}}
