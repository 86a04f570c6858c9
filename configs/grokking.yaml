# (a + b) mod 31 from 45% of the pairs. It fits them first, and finds the rule later.
task: modular_addition
vocab_size: 31
holdout: 0.55
hidden: 32
heads: 4
steps: 4000
batchsize: 128
lr: 0.003
balanced: 0
warmup: 0.01
decay: 0.2
beta2: 0.98
weight_decay: 1
embed_std: 1  # large first weights make it easy to memorise, and so delay the rule
val_every: 50
