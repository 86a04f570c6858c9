# The sort task.
base: ../sort.yaml
seeds: 5
