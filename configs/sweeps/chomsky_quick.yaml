# The workflow of chomsky.yaml, with one task of each level and two seeds.
base: {heatmaps: 0}
grid:
  - model: lstm
    task: &tasks [chomsky_parity_check, chomsky_reverse_string, chomsky_bucket_sort]
    steps: 2000
    hidden: 32
    batchsize: 16
    weight_decay: 0
  - {task: *tasks, pos_enc: none}
  - {task: *tasks, pos_enc: t5, random_positions: 2048}
  - {task: *tasks, pos_enc: ends}
seeds: 2
lengths: [41, "100-500:100"]
