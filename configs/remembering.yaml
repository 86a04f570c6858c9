# The flip-flop with one head, so that one picture shows what a read looks at.
task: flip_flop
pos_enc: rotary
num_enc_layers: 1
heads: 1
conv: 2
steps: 1000
