# (a + b) mod 31, trained on every pair. grokking.yaml holds some out.
task: modular_addition
vocab_size: 31
hidden: 32
heads: 4
steps: 1500
batchsize: 128
lr: 0.003
