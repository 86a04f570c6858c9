"""Kinds of attention. A mixer gives a matrix of weights, and a head is those times the values.

In the equations, i is a query's position, j a key's, and z = q·k / √size their score.
"""

from signal_task.nn.mixers import linear, recurrent, softmax

__all__ = ["linear", "recurrent", "softmax"]
