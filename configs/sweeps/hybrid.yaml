# The hybrid on all the Chomsky tasks. It is the first column of chomsky.yaml, by itself.
base: {heatmaps: 0}
grid:
  - config: hybrid
    task:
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
seeds: 3
lengths: [41, "60-500:20"]
