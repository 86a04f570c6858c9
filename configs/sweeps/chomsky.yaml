# The length benchmark of Delétang et al. (2023); docs/chomsky.md describes it.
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
  - config: hybrid
    task: &tasks
      - chomsky_even_pairs
      - chomsky_parity_check
      - chomsky_cycle_navigation
      - chomsky_modular_arithmetic
      - chomsky_reverse_string
      - chomsky_stack_manipulation
      - chomsky_modular_arithmetic_brackets
      - chomsky_solve_equation
      - chomsky_duplicate_string
      - chomsky_missing_duplicate_string
      - chomsky_odds_first
      - chomsky_binary_addition
      - chomsky_binary_multiplication
      - chomsky_compute_sqrt
      - chomsky_bucket_sort
  # Each baseline has its best rate in chomsky_rates.yaml, and the steps that fill the hybrid's time.
  - {task: *tasks, model: lstm, num_enc_layers: 1, hidden: 64, batchsize: 64, steps: 8400, lr: 0.01}
  - {task: *tasks, model: rnn, num_enc_layers: 1, hidden: 128, batchsize: 64, steps: 8200, lr: 0.001}
  - {task: *tasks, pos_enc: none, num_enc_layers: 3, batchsize: 32, steps: 6300, lr: 0.001}
  - {task: *tasks, pos_enc: t5, random_positions: 2048, num_enc_layers: 3, batchsize: 32, steps: 5500, lr: 0.003}
  - {task: *tasks, pos_enc: ends, split: true, num_enc_layers: 3, batchsize: 32, steps: 4500, lr: 0.001}
seeds: 3
lengths: [41, "60-500:20"]
