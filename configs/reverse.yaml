# Write ten letters backwards.
task: reverse
vocab_size: 10
pos_enc: learned
hidden: 32
heads: 4
steps: 1000
batchsize: 64
pos_std: 0.1
