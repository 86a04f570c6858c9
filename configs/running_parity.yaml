# Say after each bit whether the number of ones so far is odd. All machines share one recipe; see docs/machines.md.
task: running_parity
