# The reverse task.
base: ../reverse.yaml
seeds: 5
