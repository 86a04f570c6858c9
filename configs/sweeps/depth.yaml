# Deeper encoders; default.yaml has one layer.
base: {pos_enc: learned}
grid:
  num_enc_layers: [2, 4, 6]
seeds: 5
