# Write ten letters backwards.
task: reverse
vocab_size: 10
