# A first sweep, of a minute or two.
base:
  pos_enc: learned
  steps: 500
grid:
  lr: [1e-2, 1e-3]
  heads: [none, 4]
seeds: 5
