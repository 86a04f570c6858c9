# The first_equals_last task.
base: ../first_equals_last.yaml
seeds: 5
