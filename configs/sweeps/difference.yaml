# The difference task.
base: ../difference.yaml
seeds: 5
