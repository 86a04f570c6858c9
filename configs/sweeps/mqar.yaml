# Zoology's smallest recall test.
base: ../mqar.yaml
seeds: 3
samples: 2000
