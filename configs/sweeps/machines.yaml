# Each machine that comes with the project, under the one shared recipe.
grid:
  task: [subtraction, division, running_parity, cycle_navigation, even_pairs, s5]
seeds: 10
