# Put ten letters in alphabetical order.
task: sort
vocab_size: 10
