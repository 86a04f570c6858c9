base: ../addition.yaml
seeds: 10
