# The four-state busy beaver (Brady 1983). From the empty tape it halts after 107 steps, with 13 ones.
machine: 1RB1LB_1LA0LC_1RZ1LD_1RD0RA
