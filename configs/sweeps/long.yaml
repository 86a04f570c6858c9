# The model that counts at 100 times its training length.
base: ../long.yaml
seeds: 10
