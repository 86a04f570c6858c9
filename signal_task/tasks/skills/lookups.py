"""Skills that look up pairs which the input has given."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.config import Config
from signal_task.errors import UserError, quoted
from signal_task.labels import IGNORED
from signal_task.tasks.answers import FewPositions
from signal_task.tasks.skills.base import Skill, distinct
from signal_task.tasks.sources import NoSuchInputs
from signal_task.tasks.text import Ids, numbers
from signal_task.tasks.typed import TypedLetters


class Recall(Skill):
    """Keys alternate with values. Then each key is asked, among zeros, and its value is the answer.
    With the values from 65 on, `3 70 5 99 5 0 3 0` gives 99 and 70.

    This is the multi-query associative recall of Arora et al. (2023).
    """

    name, per_position, shortest = "recall", True, 4
    skill = "look up a value by its key."
    # With 0 pairs, there are as many as fit. A filler is random tokens in place of the zeros.
    options = {"pairs": 0, "filler": False}  # noqa: RUF012
    writes, spacing = 1, 4  # for each key: the times that it is written, and the positions in all
    recipe = {"vocab_size": 130}  # noqa: RUF012 (It has 64 keys, which 256 positions need.)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.symbols = self.class_names = numbers(config.vocab_size)
        self.classes, self.first_value = config.vocab_size, config.vocab_size // 2
        self.typing = TypedLetters([self.symbols])

    @cached_property
    def answer_kind(self) -> FewPositions:
        return FewPositions(self)

    def default_settings(self) -> dict[str, Any]:
        """A set number of pairs brings rows that are long enough, and keys enough."""
        recipe, pairs = super().default_settings(), self.options["pairs"]
        least = {
            "min_len": self.spacing * pairs,
            "max_len": self.spacing * pairs,
            "vocab_size": self._symbols_for(pairs),
        }
        return recipe | {name: max(recipe[name], value) for name, value in least.items()}

    def pairs(self, length: int) -> int:
        wanted = self.options["pairs"] or length // self.spacing
        keys = min(self.first_value - 1, (self.classes - self.first_value) // self.writes)
        if not 1 <= wanted <= min(length // self.spacing, keys):
            raise NoSuchInputs(
                f"{wanted:,} pairs need a length of {self.spacing * max(1, wanted):,} and a "
                f"vocab_size of {self._symbols_for(wanted):,}, or more; these are {length:,} and "
                f"{self.classes:,}"
            )
        return int(wanted)

    def _symbols_for(self, pairs: int) -> int:
        return 2 * self.writes * pairs + 2

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        pairs, rows = self.pairs(length), np.zeros((size, length), np.int64)
        written = self.writes * pairs
        keys = 1 + distinct(rng, size, pairs, self.first_value - 1)
        values = self.first_value + distinct(rng, size, written, self.classes - self.first_value)
        in_turn = keys if self.writes == 1 else rng.permuted(np.tile(keys, self.writes), axis=1)
        rows[:, 0 : 2 * written : 2], rows[:, 1 : 2 * written : 2] = in_turn, values
        if self.options["filler"]:
            # It is never one of the row's keys, as that would be a question.
            filler = rng.integers(self.classes, size=(size, length - 2 * written))
            rows[:, 2 * written :] = filler * (filler[:, :, None] != keys[:, None]).all(2)
        # The earliest of exponential clocks are a draw without replacement, by the clocks' rates.
        rates = np.arange(1, length // 2 - written + 1) ** -0.99
        gaps = (rng.exponential(size=(size, len(rates))) / rates).argsort(1)[:, :pairs]
        np.put_along_axis(rows, 2 * written + 2 * gaps, keys, 1)
        return rows

    def label(self, tokens: Ids) -> Ids:
        asks, values = self._asks(tokens)
        latest = np.take_along_axis(values[:, ::-1], asks[:, :, ::-1].argmax(2), 1)
        return np.where(asks.any(2), latest, IGNORED)

    def _asks(self, tokens: Ids) -> tuple[Ids, Ids]:
        """Which pairs each position asks for, (batch, n, written), and the pairs' values."""
        given = 2 * self.writes * self.pairs(tokens.shape[1])
        asks = tokens[:, :, None] == tokens[:, None, 0:given:2]
        asks[:, :given] = False
        return asks, tokens[:, 1:given:2]

    def shortcuts(self, rows: Ids) -> list[Ids]:
        """One value of the input for every key, or the values in the order in which they came."""
        _, values = self._asks(rows)
        asked_before = ((self.label(rows) != IGNORED).cumsum(1) - 1).clip(0, values.shape[1] - 1)
        return [values[:, :1], values[:, -1:], np.take_along_axis(values, asked_before, 1)]


class Overwrite(Recall):
    """Each key is written twice, and then asked. The later value is the answer. With the values
    from 65 on, `3 70 3 99 3 0` gives 99."""

    name, shortest, spacing, writes = "overwrite", 6, 6, 2
    skill = "look up the latest value of a key that was written again."
    recipe = {"vocab_size": 130, "min_len": 6, "max_len": 24}  # noqa: RUF012

    def shortcuts(self, rows: Ids) -> list[Ids]:
        """A model that is blind to order finds both of a key's values, and must pick one."""
        asks, values = self._asks(rows)
        return [
            (asks * values[:, None]).max(2),
            np.where(asks, values[:, None], self.classes).min(2),
        ]


class Hops(Skill):
    """Each link `a b ,` says that b follows a, and the links make one ring. Then each symbol is
    asked: `>1` wants the one that follows it, `>2` the one after that, and so on.
    `3 5 , 7 3 , 5 7 , 3 >1 >2 7 >1 >2 5 >1 >2` gives 5, 7, 3, 5, 7, 3.

    It is like Depo, of Allen-Zhu (2025). No answer is written, so no hop can read the one before.
    """

    name, per_position = "hops", True
    skill = "follow a chain of lookups."
    options = {"hops": 2}  # noqa: RUF012

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        if not 1 <= (hops := self.options["hops"]) <= 100:
            raise UserError(f"option hops must be from 1 to 100, not {hops}")
        self.class_names, self.classes = numbers(config.vocab_size), config.vocab_size
        self.symbols = [*self.class_names, ",", *(f">{k}" for k in range(1, hops + 1))]
        self.hops, self.spacing = hops, 4 + hops  # the positions of a link and of its question
        self.shortest = 2 * self.spacing

    def default_settings(self) -> dict[str, Any]:
        """In a ring of fewer links, the answer would be one link back."""
        fewest, most = self.hops + 2, self.hops + 4
        lengths = {"min_len": fewest * self.spacing, "max_len": most * self.spacing}
        return super().default_settings() | lengths | {"vocab_size": 8 * most, "steps": 1600}

    def links(self, length: int) -> int:
        if (links := length // self.spacing) > self.classes:
            raise NoSuchInputs(f"a length of {length:,} needs a vocab_size of {links:,}")
        return int(links)

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        """Commas fill what is left of the length."""
        links, comma = self.links(length), self.classes
        ring = distinct(rng, size, links, self.classes)
        listed = np.dstack([ring, np.roll(ring, -1, 1), np.full_like(ring, comma)])
        listed = np.take_along_axis(listed, distinct(rng, size, links, links)[..., None], 1)
        asked = np.tile(comma + np.arange(1 + self.hops), (size, links, 1))
        asked[..., 0] = rng.permuted(ring, axis=1)
        rows = np.hstack([listed.reshape(size, -1), asked.reshape(size, -1)])
        return np.pad(rows, [(0, 0), (0, length % self.spacing)], constant_values=comma)

    def label(self, tokens: Ids) -> Ids:
        each = range(1, self.hops + 1)
        answers = [np.roll(self.followed(tokens, k), k, 1) for k in each]
        return np.select([tokens == self.classes + k for k in each], answers, IGNORED)

    def followed(self, tokens: Ids, hops: int) -> Ids:
        """Where so many links lead from each token."""
        end = 3 * self.links(tokens.shape[1])
        following = np.zeros((len(tokens), len(self.symbols)), int)
        np.put_along_axis(following, tokens[:, 0:end:3], tokens[:, 1:end:3], 1)
        for _ in range(hops):
            tokens = np.take_along_axis(following, tokens, 1)
        return tokens

    def exam(self, rng: Generator, size: int, length: int) -> tuple[Ids, Ids]:
        """Only the last hop counts."""
        rows, labels = super().exam(rng, size, length)
        return rows, np.where(rows == len(self.symbols) - 1, labels, IGNORED)

    def shortcuts(self, rows: Ids) -> list[Ids]:
        """A model that is one hop short can rule out the symbols that it does reach, and the one
        before. This names the lowest of the others."""
        last = self.links(rows.shape[1]) - (self.hops > 1)
        others = [self.followed(rows, k) for k in range(self.hops, max(last, self.hops + 1))]
        return [np.roll(np.min(others, 0), self.hops, 1)]

    def parse(self, text: str) -> Ids:
        tokens, comma = super().parse(text), self.classes
        links = len(tokens) // self.spacing
        form = (
            [0, 0, 1] * links
            + [0, *range(2, self.hops + 2)] * links
            + [1] * (len(tokens) % self.spacing)
        )
        ring = {*tokens[0 : 3 * links : 3]}
        is_closed = len(ring) == links and {*tokens[tokens < comma]} == ring
        if (tokens - comma + 1).clip(0).tolist() != form or not is_closed:
            example = self.format(self.sample(np.random.default_rng(0), 1, 3 * self.spacing)[0])
            raise UserError(f"hops takes an input such as {example}; not {quoted(text)}")
        return tokens
