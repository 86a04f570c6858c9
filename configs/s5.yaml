# Follow five cards through a row of shuffles. All machines share one recipe; see docs/machines.md.
task: s5
