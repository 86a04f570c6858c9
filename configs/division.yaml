# Divide by 7, or by another digit with --option divisor=3. All machines share one recipe; see docs/machines.md.
task: division
