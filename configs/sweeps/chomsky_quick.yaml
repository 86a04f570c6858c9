# The workflow of chomsky.yaml, with one task of each level, two seeds and far fewer steps.
base: {heatmaps: 0}
grid:
  - config: hybrid
    task: &tasks [chomsky_parity_check, chomsky_reverse_string, chomsky_missing_duplicate_string]
    steps: 400
  - {task: *tasks, model: rnn, hidden: 128, batchsize: 64, steps: 1600, lr: 0.001, curriculum: 0.45}
seeds: 2
lengths: [41, "100-500:100"]
