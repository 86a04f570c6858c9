# The reversal recipe of the UvA deep learning course, with our scale of the sinusoids and theirs.
base:
  task: reverse
  vocab_size: 10
  max_len: 16
  hidden: 32
  heads: 1
  pos_enc: sinusoidal
  steps: 3900
  batchsize: 128
  lr: 5e-4
grid: {position_scale: [none, 1]}
seeds: 5
