# Every scheme in the default model; default.yaml has learned positions.
grid:
  - {pos_enc: [sinusoidal, marker, rotary, alibi, none]}
  - {causal: true}
  - {pos_enc: learned, heads: 4}
  # A larger model for the schemes that act on attention scores alone.
  - {pos_enc: [rotary, alibi], num_enc_layers: 2, heads: 4, hidden: 32}
  - {causal: true, num_enc_layers: 2, heads: 4, hidden: 32}
seeds: 5
