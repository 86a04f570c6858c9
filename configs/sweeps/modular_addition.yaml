# The modular_addition task.
base: ../modular_addition.yaml
seeds: 5
