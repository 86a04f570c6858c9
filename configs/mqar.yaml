# The smallest published setting of Zoology's recall test: 8,192 tokens, length 64 and 4 pairs.
task: recall
vocab_size: 8192
min_len: 64
max_len: 64
pairs: 4
num_enc_layers: 1
hidden: 64
heads: 1
mlp_ratio: 0
tie_embeddings: true
steps: 800
batchsize: 64
lr: 0.006
weight_decay: 0.3
decay: 0.8
val_every: 400
heatmaps: 1
