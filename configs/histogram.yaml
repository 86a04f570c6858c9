# How often does each position's symbol occur? 64 symbols, as in Behrens et al.
task: histogram
vocab_size: 64
