# The tutorial's three runs, at the rate in its text and the rate in its code.
base: ../tutorial_no_positions.yaml
grid:
  - {pos_enc: learned, num_enc_layers: [6, 1], lr: [1e-2, 1e-3]}
  - {lr: [1e-2, 1e-3]}
seeds: 5
