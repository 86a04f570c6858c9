base: ../copy.yaml
seeds: 10
