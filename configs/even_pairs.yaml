# Say whether the number of pairs AB and BA is even. All machines share one recipe; see docs/machines.md.
task: even_pairs
