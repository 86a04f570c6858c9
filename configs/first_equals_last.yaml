# Is the first letter the same as the last?
task: first_equals_last
pos_enc: learned
hidden: 32
heads: 4
steps: 1000
batchsize: 64
balanced: 0.5
pos_std: 0.1
lr: 0.003
