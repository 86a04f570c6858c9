# Chooses one rate for each baseline of chomsky.yaml, as the hybrid has one for all tasks: that with
# the lowest mean validation loss. The runs have about a third of the steps, and a seed of their own.
base:
  heatmaps: 0
  # The baselines get the hybrid's schedule and curriculum, and none of our aids.
  curriculum: 0.45
  warmup: 0.02
  decay: 0.35
  beta2: 0.95
  query_dropout: 0
  score_noise: 0
grid:
  - task: &tasks
      - chomsky_cycle_navigation
      - chomsky_modular_arithmetic
      - chomsky_missing_duplicate_string
      - chomsky_stack_manipulation
      - chomsky_bucket_sort
    model: lstm
    num_enc_layers: 1
    hidden: 64
    batchsize: 64
    steps: 3100
    lr: [0.003, 0.01, 0.03]
  - {task: *tasks, pos_enc: t5, random_positions: 2048, num_enc_layers: 3, batchsize: 32, steps: 1800, lr: [0.001, 0.003, 0.01]}
  # These do best at the lowest of those three rates, so they try a fourth below it.
  - {task: *tasks, model: rnn, num_enc_layers: 1, hidden: 128, batchsize: 64, steps: 3100, lr: &rates [0.0003, 0.001, 0.003, 0.01]}
  - {task: *tasks, pos_enc: none, num_enc_layers: 3, batchsize: 32, steps: 2100, lr: *rates}
  - {task: *tasks, pos_enc: ends, split: true, num_enc_layers: 3, batchsize: 32, steps: 1800, lr: *rates}
seeds: [100]
