# How does each scheme generalise? Trained on up to 10 letters, and scored on up to 50.
base:
  min_len: 2
  num_enc_layers: 2
  hidden: 32
  heads: 4
  steps: 1500
  batchsize: 64
  lr: 0.003
  balanced: 1
  beta2: 0.95
  embed_std: 0.15
  pos_std: 0
  query_std: 0.5
  heatmaps: 0
  val_every: 250
grid:
  - {task: &tasks [first_equals_last, sort, reverse], pos_enc: [sinusoidal, rotary, alibi, t5]}
  - {task: *tasks, pos_enc: [none, cope], causal: true}
  - {task: *tasks, pos_enc: sinusoidal, random_positions: 100}
lengths: [10, 15, 20, 30, 50]
seeds: 5
