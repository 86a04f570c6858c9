# The histogram task.
base: ../histogram.yaml
seeds: 5
