"""What each task's page tells a student who has read nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Lesson:
    title: str
    paragraphs: Sequence[str]  # They follow the task's question, and say how the model sees it.
    tries: Mapping[str, str] = field(default_factory=dict)  # each button's words, and its input


def signal_lesson(length: int, letters: int) -> Lesson:
    text = ("BABBCAACBBA" * length)[: 1 + min(length, 100)]
    text = text if letters > 2 else text.replace("C", "A")
    place = max(text.find("C"), 1)
    return Lesson(
        "Counting: why a transformer needs to see order",
        [
            "Plain attention takes averages, so it sees how often each letter occurs, but not "
            "where. The best score that this allows is called the order-blind limit. Positions "
            "let a model pass it, and so does a mixer that reads from left to right."
        ],
        {
            "An example": text,
            f"That example, {text[place]} first": text[place] + text[:place] + text[place + 1 :],
            "All letters alike": "A" * len(text),
        },
    )


INDUCTION = Lesson(
    "Induction heads: how a transformer copies",
    [
        "The stretch can stand anywhere, so plain attention needs two heads. One looks one "
        "position back, and so marks each letter with the letter before it. An induction head in "
        "the next layer finds the letter that is marked with the present one, and copies it.",
        "That fails if a letter has had two followers. In HELLOHELLO, one L is followed by L and "
        "one by O, so the present letter does not say which to copy.",
    ],
    {
        "Stretch in the middle": "QRSTABCDEUVWXYZA",
        "Stretch at the start": "ABCDEQRSTUVWXYZA",
        "Other letters": "QRSTUVWHOPEXYZFH",
        "A letter with two followers": "HELLOHELLO",
    },
)


SUBTRACTION = Lesson(
    "Subtraction: a transformer runs a state machine",
    [
        "The model writes one digit for each column, with the units first. What is right depends "
        "on the borrow from the column before, which is this machine's state.",
        "It was trained on short numbers. A longer input shows whether it has learned the rule.",
    ],
    {
        "One borrow": "52-17",
        "A chain of borrows": "1000-1",
        "A result below zero": "111-1000",
        "Long numbers": f"{'9052' * 5}-{'2817' * 5}",
    },
)


def addition_lesson(longest: int) -> Lesson:
    return Lesson(
        "Addition: where the carry comes from",
        [
            "The model writes the sum reversed, units first, because a carry moves from right to "
            "left. Both numbers are padded with zeros, so that every column has two digits and "
            "the last carry has a place.",
            beyond_training(longest, "digits"),
        ],
        {
            "One carry": "27+15",
            "A chain of carries": "9999+1",
            "Longer than in training": f"{repeated('9578', longer(longest))}+68",
        },
    )


def multiplication_lesson(longest: int, base: int) -> Lesson:
    top = str(base - 1)
    first, second = ("957", "68") if base == 10 else (f"{top}0{top}", f"1{top}")
    return Lesson(
        "Long multiplication, one cell at a time",
        [
            "The model writes the working on a grid, with a row for each digit of the second "
            "number. Each row is the row above, moved one place to the left, plus the first "
            "number times that digit. The last row is the product.",
            beyond_training(longest, "digits"),
        ],
        {
            "A small product": f"{first}*{second}",
            "The largest carries": f"{top * 3}*{top * 3}",
            "Longer than in training": "*".join(repeated(x, longest + 2) for x in (first, second)),
        },
    )


def turing_lesson(longest: int, mark: str, example: str | None, short: str, long: str) -> Lesson:
    tries = {"The machine's own example": example} if example else {"The empty tape": ""}
    return Lesson(
        "A transformer runs a Turing machine",
        [
            "A Turing machine has a tape of cells, and a tape head on one of them. At each "
            "step, its table says what to write there, which way to move, and which state comes "
            "next. The model writes the whole tape again for every step, one cell at a time.",
            f"It was trained on two of the machine's steps at a time, from tapes of at most "
            f"{longest} cells. The tape head starts on the first cell. To start it on another, "
            f"type {mark} before that cell.",
        ],
        tries | {"A short tape": short, "A longer tape": long},
    )


def flip_flop_lesson(longest: int) -> Lesson:
    def stretched(pairs: int) -> str:
        return f"w0i1w0r0w1{repeated('i0i1i1i0i1', 2 * pairs)}r"

    return Lesson(
        "Remembering: holding one bit through a distraction",
        [
            "The pairs that start with i are the distraction. To answer the last r, a model must "
            "get past all of them, and tell the latest write from the earlier ones.",
            f"Training had at most {longest} symbols. Stretch the distraction, and watch the "
            "last r. A mistake at one length may be gone at the next.",
        ],
        {
            "A short distraction": stretched(3),
            "A long one": stretched(25),
            "The longest": stretched(58),
        },
    )


def beyond_training(longest: int, unit: str) -> str:
    return (
        f"It was trained on at most {longest} {unit}. A longer input shows whether it has "
        "learned the rule."
    )


def longer(longest: int) -> int:
    """A length beyond training that still fits on a page."""
    return longest + min(longest, 10)


def repeated(digits: str, length: int) -> str:
    return (digits * length)[:length]
