# Write a prompt of up to ten letters again, token by token.
task: copy
vocab_size: 10
min_len: 1
pos_enc: learned
num_enc_layers: 2
hidden: 48
heads: 4
steps: 1500
batchsize: 48
lr: 0.005
pos_std: 0.1
threads: 1
