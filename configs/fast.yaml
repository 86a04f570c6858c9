# The default task, learned exactly in the least time. docs/performance.md has the measurements.
pos_enc: learned
hidden: 48
steps: 260
batchsize: 64
lr: 0.03
balanced: 1
decay: 0.6
beta1: 0.75
beta2: 0.85
embed_std: 0.05
query_std: 0.4
val_every: 130
heatmaps: 1
