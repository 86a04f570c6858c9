# Is the first letter the same as the last?
task: first_equals_last
