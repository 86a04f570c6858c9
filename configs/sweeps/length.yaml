# long.yaml without one ingredient, or with another source of position.
base: ../long.yaml
grid:
  - {log_length: false}
  - {readout: classify}
  - {min_len: 10}
  - {balanced: 0}
  - {pos_enc: [sinusoidal, rotary, alibi]}
  - {pos_enc: none, causal: true}
seeds: 5
