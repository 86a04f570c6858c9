# An induction circuit takes two layers.
base: ../induction.yaml
grid: {num_enc_layers: [2, 1]}
seeds: 10
