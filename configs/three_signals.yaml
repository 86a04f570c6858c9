# Three signals, then ten letters; one count for each signal.
num_signals: 3
pos_enc: learned
hidden: 32
heads: 1
