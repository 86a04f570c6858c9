# How often does each letter occur? Order does not matter, and no position needs to see another.
task: counting
num_enc_layers: 0
readout: sum
steps: 500
query_std: 1
