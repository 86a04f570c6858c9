# The model that is proved right at every length.
base: ../proved.yaml
seeds: 20
