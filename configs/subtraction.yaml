# Subtract, column by column. All machines share one recipe; see docs/machines.md.
task: subtraction
