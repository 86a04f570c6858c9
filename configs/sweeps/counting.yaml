# The counting task.
base: ../counting.yaml
seeds: 5
