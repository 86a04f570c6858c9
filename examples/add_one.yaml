# A Turing machine that adds one to a binary number: signal-task train --machine examples/add_one.yaml
blank: _
start: seek
transitions:            # what to write, the move, and the next state
  seek:
    0: [0, R, seek]
    1: [1, R, seek]
    _: [_, L, carry]
  carry:
    1: [0, L, carry]
    [0, _]: [1, S, done]
  done:
