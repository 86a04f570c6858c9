# long.yaml with each gate rounded to 0 or 1 when it answers. docs/proof.md proves it right.
min_len: 1
pos_enc: marker
log_length: true
readout: sum
round_gates: true
hidden: 32
steps: 3000
batchsize: 64
lr: 0.02
balanced: 1
beta1: 0.7
beta2: 0.9
# With these two, more seeds are right far beyond the lengths of training.
embed_std: 0.03
weight_decay: 0.05
