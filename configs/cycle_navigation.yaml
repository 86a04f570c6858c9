# Follow a walk on a ring of five places. All machines share one recipe; see docs/machines.md.
task: cycle_navigation
