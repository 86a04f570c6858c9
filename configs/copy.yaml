# Write a prompt of up to ten letters again, token by token.
task: copy
vocab_size: 10
