# Deeper encoders; default.yaml has one layer, and six_layers.yaml six.
base: {pos_enc: learned}
grid:
  num_enc_layers: [2, 4]
seeds: 5
