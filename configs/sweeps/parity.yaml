# The parity task.
base: ../parity.yaml
seeds: 5
