# (a + b) mod 31, trained on every pair. grokking.yaml holds some out.
task: modular_addition
vocab_size: 31
