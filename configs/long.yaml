# Trains on 1 to 10 letters and counts in 1,000. docs/positions.md explains how.
min_len: 1
pos_enc: marker
log_length: true
readout: sum
hidden: 32
steps: 3000
batchsize: 64
lr: 0.02
balanced: 1
beta1: 0.7
beta2: 0.9
