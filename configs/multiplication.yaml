# Long multiplication, learned from 4 digits. The task brings its recipe; see docs/arithmetic.md.
task: multiplication
