# Reversal with the sizes and the rate of the UvA deep learning course, but our warm-up, decay and
# clipping. It compares our scale of the sinusoids with theirs.
base:
  task: reverse
  vocab_size: 10
  max_len: 16
  hidden: 32
  heads: 1
  pos_enc: sinusoidal
  pos_std: 0
  steps: 3900
  batchsize: 128
  lr: 5e-4
grid: {position_scale: [none, 1]}
seeds: 5
