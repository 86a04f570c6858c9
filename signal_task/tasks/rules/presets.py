"""The machines that come with the project."""

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.tasks.lessons import SUBTRACTION
from signal_task.tasks.rules.authors import Machine
from signal_task.tasks.rules.notations import DIGITS, Letters, Numbers


class Subtraction(Machine):
    """Subtract the second number from the first. `957-68` gives 889. If the second is larger, a
    borrow is left over: `5-7` gives 8 borrow 1, which means 8 − 10."""

    name, inputs, start, notation = "subtraction", (DIGITS, DIGITS), 0, Numbers("-")
    lesson = SUBTRACTION

    def step(self, borrow: int, a: int, b: int) -> tuple[int, int]:
        return int(a - b - borrow < 0), (a - b - borrow) % 10

    def finish(self, borrow: int) -> str:
        return "borrow 1" if borrow else ""


class Division(Machine):
    """Divide a number by one digit, as in long division. By 7, `957` gives 136 remainder 5."""

    name, inputs, start, notation = "division", (DIGITS,), 0, Numbers(units_first=False)
    options = {"divisor": 7}  # noqa: RUF012

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        if not 1 <= (divisor := self.options["divisor"]) <= 9:
            raise UserError(f"option divisor must be from 1 to 9, not {divisor}")
        self.question = f"Divide a number by {divisor}, as in long division."

    def step(self, remainder: int, digit: int) -> tuple[int, int]:
        quotient, remainder = divmod(10 * remainder + digit, self.options["divisor"])
        return remainder, quotient

    def finish(self, remainder: int) -> str:
        return f"remainder {remainder}"


class RunningParity(Machine):
    """After each bit, write 1 if the number of ones so far is odd. `1101` gives 1001."""

    name, inputs, start = "running_parity", (range(2),), 0

    def step(self, odd: int, bit: int) -> tuple[int, int]:
        return odd ^ bit, odd ^ bit


class CycleNavigation(Machine):
    """Start at place 0 of a ring of five, and go left, stay or go right. `RRSL` ends at 1."""

    name, inputs, start, notation = "cycle_navigation", ("LSR",), 0, Letters(last_only=True)

    def step(self, place: int, move: str) -> tuple[int, int]:
        place = (place + {"L": -1, "S": 0, "R": 1}[move]) % 5
        return place, place


class EvenPairs(Machine):
    """Is the number of pairs AB and BA even? `AABBA` has two, and gives yes."""

    name, inputs, start, notation = "even_pairs", ("AB",), "start", Letters(last_only=True)

    def step(self, state: str, letter: str) -> tuple[str, str]:
        parity, _, last = state.partition(" after ")
        even = (parity != "odd") == (last in ("", letter))
        return f"{'even' if even else 'odd'} after {letter}", "yes" if even else "no"


class S5(Machine):
    """Shuffle the cards 12345. A, B, C and D each swap two neighbours, and R moves the first card
    to the back. `AR` gives 13452."""

    name, inputs, start, notation = "s5", ("ABCDR",), "12345", Letters(last_only=True)

    def step(self, cards: str, move: str) -> tuple[str, str]:
        order = {"A": "10234", "B": "02134", "C": "01324", "D": "01243", "R": "12340"}[move]
        cards = "".join(cards[int(place)] for place in order)
        return cards, cards
