# How often does each position's symbol occur? 64 symbols, as in Behrens et al.
task: histogram
vocab_size: 64
hidden: 32
heads: 4
steps: 7800
batchsize: 32
val_every: 600
