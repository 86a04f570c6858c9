# On how few of its inputs can the default model train?
base: {pos_enc: learned}
grid:
  holdout: [0.3, 0.9, 0.99, 0.999]
seeds: 5
