base: ../multiplication.yaml
grid:
  options: {base: [2, 10]}
seeds: 10
