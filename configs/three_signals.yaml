# Three signals, then ten letters; one count for each signal.
num_signals: 3
pos_enc: learned
hidden: 32
heads: 4
steps: 1500
batchsize: 64
# Under the default recipe, some seeds stall for good with a fifth of the answers right.
# A wider start and a slower rise of the rate make that rare.
warmup: 0.4
embed_std: 0.3
pos_std: 0.3
query_std: 0.25
