# One model and one recipe for all the Chomsky tasks; name one with --task. See docs/chomsky.md.
mixer: bilinear,stack,softmax,gru
squash: true
pos_enc: ends
split: true
num_enc_layers: 4
hidden: 32
heads: 4
steps: 1800
batchsize: 64
lr: 0.0015
# Without it, the states of `bilinear` are less clean, and drift over a long input.
weight_decay: 0.6
warmup: 0.02
decay: 0.35
beta2: 0.95
curriculum: 0.45
# With these two, attention finds its keys by position, and by a margin that holds in a long row.
query_dropout: 0.8
score_noise: 2
