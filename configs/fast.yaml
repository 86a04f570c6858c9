# The default task, learned exactly in the least time. docs/performance.md has the measurements.
pos_enc: learned
hidden: 32
steps: 400
batchsize: 64
lr: 0.03
balanced: 1
beta1: 0.7
beta2: 0.95
decay: 0.6
val_every: 400
heatmaps: 1
