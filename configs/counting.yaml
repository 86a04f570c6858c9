# How often does each letter occur? Order does not matter, and no position needs to see another.
task: counting
