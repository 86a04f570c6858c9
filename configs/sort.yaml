# Put ten letters in alphabetical order.
task: sort
vocab_size: 10
pos_enc: learned
num_enc_layers: 2
hidden: 32
heads: 4
steps: 1500
batchsize: 64
pos_std: 0.1
