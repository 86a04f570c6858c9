# Accepts the binary numbers that divide by three. A state is the remainder so far.
start: r0
accept: [r0]
transitions:
  r0: {0: r0, 1: r1}
  r1: {0: r2, 1: r0}
  r2: {0: r1, 1: r2}
