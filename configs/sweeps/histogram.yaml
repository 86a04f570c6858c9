# The histogram task, at the widths of Behrens et al.
base: ../histogram.yaml
grid:
  hidden: [32, 16, 4]
seeds: 5
