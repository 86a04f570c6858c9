# Go on with a stretch that came before. Two layers of attention alone form an induction circuit.
task: induction
vocab_size: 26
max_len: 16
snapshots: 20
