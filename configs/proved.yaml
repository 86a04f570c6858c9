# long.yaml's model, with each gate rounded to 0 or 1 when it answers. docs/proof.md proves it right.
min_len: 1
pos_enc: marker
log_length: true
readout: sum
round_gates: true
hidden: 32
batchsize: 64
lr: 0.02
balanced: 1
beta1: 0.7
beta2: 0.9
# With these, a seed is right far beyond the lengths of training.
score_noise: 1
embed_std: 0.03
weight_decay: 0.05
