# How near can a model without positions get to the exact limit?
base: ../blind.yaml
seeds: 5
