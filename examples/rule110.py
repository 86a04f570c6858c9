"""A grid task of one's own: the cellular automaton Rule 110."""

from signal_task import GridTask


class Rule110(GridTask):
    """Each row follows from the row above. `0001` gives 0011|0111|1101|1111."""

    name = "rule110"
    values = (0, 1)
    reads = ((-1, -1), (-1, 0), (-1, 1))  # the three cells above

    def cell(self, left: int, above: int, right: int) -> int:
        # The eight bits of the number 110 are the answers for the eight patterns above a cell.
        return (110 >> (4 * left + 2 * above + right)) & 1
