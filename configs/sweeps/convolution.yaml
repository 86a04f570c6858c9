# Can one layer learn recall, with a short convolution and without? The protocol is that of compare.
base: {task: recall, pos_enc: none, num_enc_layers: 1, heatmaps: 0}
grid:
  conv: [0, 3]
tune:
  lr: [0.003, 0.01, 0.03]
seeds: 3
samples: 200
