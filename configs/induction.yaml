# Go on with a stretch that came before. Two layers of attention alone form an induction circuit.
task: induction
vocab_size: 26
max_len: 16
pos_enc: rotary
num_enc_layers: 2
mlp_ratio: 0
heads: 2
steps: 1000
batchsize: 64
lr: 0.005
snapshots: 20
threads: 1
