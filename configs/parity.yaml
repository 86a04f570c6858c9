# Is the number of Bs odd? At one length, it is enough to learn the share of Bs.
task: parity
vocab_size: 2
