# No positions, trained close to the order-blind limit. The best guess depends on how often each
# input occurs, so the batches must be uniform.
num_enc_layers: 3
hidden: 16
heads: 1
steps: 6500
batchsize: 250
lr: 0.007
balanced: 0
warmup: 0.03
decay: 0.9
val_every: 500
