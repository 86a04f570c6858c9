# The count of each letter, then |A - B|. It needs no positions.
task: difference
