# Does grokking need weight decay?
base: ../grokking.yaml
grid:
  weight_decay: [1, 0]
seeds: 10
