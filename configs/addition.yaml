# Add numbers of up to 10 digits. docs/addition.md proves the result right for any number of digits.
task: addition
min_len: 1
pos_enc: clipped
hidden: 48
heads: 2
batchsize: 64
lr: 0.008
warmup: 0.05
beta2: 0.98
weight_decay: 0.1
embed_std: 0.2
stagger: 0.2
score_noise: 3
heatmaps: 1
threads: 1
