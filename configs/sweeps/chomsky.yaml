# The length benchmark of Delétang et al. (2023); docs/positions.md has the results.
base: {heatmaps: 0}
grid:
  - model: lstm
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
  - {task: *tasks, pos_enc: none}
  - {task: *tasks, pos_enc: t5, random_positions: 2048}
  - {task: *tasks, pos_enc: ends}
seeds: 3
lengths: [41, "60-500:20"]
