# Is it the heads or the projections that help?
base: ../three_signals.yaml
grid:
  heads: [none, 1, 4]
seeds: 5
