# Is the number of Bs odd? At one length, it is enough to learn the share of Bs.
task: parity
vocab_size: 2
hidden: 32
heads: 4
batchsize: 64
balanced: 0.5
lr: 0.002  # at the default rate, most seeds fall back to guessing
