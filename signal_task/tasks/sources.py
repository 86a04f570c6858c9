"""Where a task's inputs come from: for training, for a score, and for show."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.errors import UserError
from signal_task.registry import overrides
from signal_task.tasks.text import Ids

if TYPE_CHECKING:
    from signal_task.tasks.contract import Task

Sampler = Callable[[Generator, int, int], Ids]
BLOCK_TOKENS = 100_000  # drawn and scored at once
SAMPLE_TOKENS = 2_000_000  # the default sample has about this many letters in all
MAX_EXHAUSTIVE = 2_000_000  # inputs
MOST_REDRAWS = 200
TOP_UPS = 10  # further draws, to make up for inputs that came twice


class NoSuchInputs(UserError):
    """There is nothing to score, and the message says why."""


@dataclass(frozen=True)
class Selection:
    """The inputs of one score. None of them comes twice."""

    blocks: Iterable[Ids]  # of rows
    total: int  # at most
    name: str
    exhaustive: bool = False


class Source:
    """The task's own samplers, and a list of all its inputs if any string of symbols is one."""

    name = "random inputs"
    has_list = False  # whether the inputs are given lines, of all lengths together
    balances = True  # whether a length is also scored on rare inputs

    def __init__(self, task: "Task", config: Config | None) -> None:
        self.task, self.typical_length = task, task.max_len
        self.holdout, self.seed = (config.holdout, config.seed) if config else (0.0, 0)

    def count(self, length: int) -> int | None:
        """How many inputs there are. With a sampler of the task's own, that is not known."""
        if overrides(type(self.task), "sample"):
            return None
        return int(len(self.task.symbols) ** (self.task.signals + length))

    @property
    def scored_length(self) -> int:
        return self.task.max_len

    def default_samples(self) -> int:
        return min(100_000, max(100, self._affordable(SAMPLE_TOKENS)))

    def _affordable(self, tokens: int) -> int:
        """The inputs that hold so many tokens. One with thousands of logits counts as several."""
        n = self.task.answer_kind.usual_positions
        logits = self.task.answer_kind.outputs(n) * self.task.classes
        return min(tokens // n, 1000 * tokens // logits)

    def samples_at(self, length: int) -> int:
        """How many inputs score a further length."""
        squares = 200_000_000 // self.task.answer_kind.positions(length) ** 2
        return min(500, max(10, squares if self.task._needs_causal else 500_000 // length))

    @property
    def reorders(self) -> bool:
        """Whether the symbols of an input, in any order, are an input too."""
        return self.count(1) is not None

    def numbered(self, numbers: Ids, length: int) -> Ids:
        """The inputs that have these places in alphabetical order."""
        return digits_of(numbers, len(self.task.symbols), self.task.signals + length)

    def draw(self, rng: Generator, size: int, length: int, sampler: Sampler | None = None) -> Ids:
        """A sampler's inputs, as the model reads them."""
        task, shape = self.task, (size, self.task.answer_kind.input_size(length))
        sampler = sampler or task.sample
        tokens = np.asarray(sampler(rng, size, length)) if size else np.zeros(shape, np.int64)
        if tokens.shape != shape or tokens.dtype.kind not in "biu":
            problem = f"{tokens.dtype} of shape {tokens.shape}, and must give ids of shape {shape}"
        elif size and not 0 <= tokens.min() <= tokens.max() < len(task.symbols):
            problem = f"ids outside 0 to {len(task.symbols) - 1}"
        else:
            return task.answer_kind.rows(np.array(tokens, dtype=np.int64, order="C"))
        raise UserError(f"the {task.name} task's sampler gives {problem}")

    def some_rows(self, size: int = 1, length: int | None = None) -> Ids:
        """Rows for a check that needs any. They are always the same."""
        return self.draw(
            stream(0, "example"), size, self.typical_length if length is None else length
        )

    def examples(self, rng: Generator, size: int, length: int, public: bool = False) -> Ids:
        """Inputs to show. `public` ones go into something that is saved, and may be passed on."""
        return self.task.answer_kind.inputs(self.draw(rng, size, length))

    def select(
        self, rng: Generator, size: int, length: int | None = None, list_up_to: int = 0
    ) -> Selection:
        """Every input, if there are at most `size` or `list_up_to`. Otherwise `size` of them."""
        length = self.task.max_len if length is None else length
        total, rows = self.count(length), self.task.answer_kind.rows
        if total is None or total > max(size, list_up_to):
            return self.sample(rng, size, length, self.task.sample)
        step = max(1, BLOCK_TOKENS // self.task.answer_kind.positions(length))
        numbers = (np.arange(start, min(start + step, total)) for start in range(0, total, step))
        blocks = (rows(self.numbered(some, length)) for some in numbers)
        return Selection(blocks, total, "every input", exhaustive=True)

    def for_test(self, rng: Generator, size: int | None) -> Selection:
        """The inputs of the main score."""
        return self.select(rng, size or self.default_samples(), self.scored_length, MAX_EXHAUSTIVE)

    def for_validation(self, rng: Generator) -> Selection:
        """Fewer inputs of the same kind, whatever the recipe trains on."""
        size = self._affordable(BLOCK_TOKENS)
        return replace(self.select(rng, min(1000, max(32, size))), name=self.name)

    def select_at(
        self, rng: Callable[[], Generator], size: int, length: int
    ) -> dict[str, Selection]:
        """What a length is scored on, by name."""
        if not self.balances:
            return {"uniform": self.select(rng(), size, length)}
        balanced = self.sample(rng(), size, length, self.task.sample_balanced)
        return {"uniform": self.select(rng(), size, length), "balanced": balanced}

    def sample(self, rng: Generator, size: int, length: int, sampler: Sampler) -> Selection:
        def blocks() -> Iterator[Ids]:
            seen: set[int] = set()  # of hashes, as the rows may be long
            step = max(1, BLOCK_TOKENS // max(1, length))
            for _ in range(size // step + TOP_UPS):
                if len(seen) < size:
                    rows = self.draw(rng, min(step, size - len(seen)), length, sampler)
                    places = {hash(row.tobytes()): i for i, row in enumerate(rows)}
                    if new := [i for key, i in places.items() if key not in seen]:
                        seen.update(places)
                        yield rows[new]

        return Selection(blocks(), size, "a random sample")

    @property
    def training_samplers(self) -> tuple[Sampler, Sampler]:
        """The first fills the `balanced` share of a batch, and the second fills the rest."""
        return self.task.sample_balanced, self.task.sample

    def batches(
        self, rng: Generator, longest: Ids, sizes: Sequence[int]
    ) -> Iterator[tuple[Ids, Ids]]:
        """Draws a training batch for each `longest` length, with `sizes` inputs from each sampler.
        It yields the numbers of those that have one shape, and their rows (batches, inputs, n)."""
        lengths = np.asarray(self.task.lengths)
        drawn = lengths[rng.integers(lengths.searchsorted(longest, "right"))]
        for length in sorted(set(drawn.tolist())):
            numbers = np.flatnonzero(drawn == length)
            shape = len(numbers), -1, self.task.answer_kind.positions(length)
            parts = [
                self.draw_for_training(rng, len(numbers) * size, length, sampler).reshape(shape)
                for sampler, size in zip(self.training_samplers, sizes, strict=True)
            ]
            yield numbers, np.concatenate(parts, axis=1)

    def batch_shapes(self, batchsize: int) -> list[tuple[int, int]]:
        """The rows and the positions of the largest batches."""
        return [(batchsize, self.task.answer_kind.most_positions)]

    def draw_for_training(self, rng: Generator, size: int, length: int, sampler: Sampler) -> Ids:
        """Draws inputs until it has enough that are not held out."""
        if not (self.holdout and size):
            return self.draw(rng, size, length, sampler)
        kept: list[Ids] = []
        for _ in range(MOST_REDRAWS):
            rows = self.draw(rng, self.with_spares(size), length, sampler)
            kept.append(rows[~self.held_out(rows)])
            if sum(map(len, kept)) >= size:
                break
        if not len(found := np.concatenate(kept)):
            raise UserError(
                f"holdout {self.holdout:g} leaves no input of length {length} to train on"
            )
        return np.resize(found, (size, found.shape[1]))

    def with_spares(self, size: int) -> int:
        if not (self.holdout and size):
            return size
        return min(20 * size, int(size / (1 - self.holdout))) + 100

    def held_out(self, rows: Ids) -> NDArray[np.bool_]:
        """(batch,): which inputs are set aside."""
        return hash_split(self.seed, self.standard(rows)) < self.holdout

    def standard(self, rows: Ids) -> Ids:
        """If one question can be written in several ways, this picks one of them. So a question
        that is held out is held out in every form."""
        return rows

    def trained_on(self, prompts: Sequence[Ids], batches: Iterable[Ids]) -> list[bool] | None:
        """Which prompts are in the run's batches, or None if that is not known."""
        kind = self.task.answer_kind

        def keys(inputs: Ids) -> list[bytes]:
            return [row.tobytes() for row in self.standard(kind.blank_rows(inputs))]

        wanted = [keys(prompt[None])[0] for prompt in prompts]
        unseen = set(wanted)
        for rows in batches:
            unseen.difference_update(keys(kind.inputs(rows)))
        return [key not in unseen for key in wanted]


def digits_of(numbers: Ids, base: int, width: int) -> Ids:
    """(numbers, width), the highest digit first."""
    digits = np.empty((len(numbers), width), np.int64)
    for place in reversed(range(width)):
        numbers, digits[:, place] = np.divmod(numbers, base)
    return digits


def even_counts(rng: Generator, signals: Ids, symbols: int, length: int) -> Ids:
    """Inputs in which one symbol, a signal if there is any, has each count equally often."""
    size, marked = signals.shape
    if marked:
        chosen = np.take_along_axis(signals, rng.integers(marked, size=(size, 1)), 1)
    else:
        chosen = rng.integers(symbols, size=(size, 1))
    # A uniform chance of a match makes the number of matches uniform on 0..length.
    matches = rng.random((size, length)) < rng.random((size, 1))
    # The other symbols get random shares as well, so that lopsided inputs are common too.
    cuts, draws = rng.random((symbols - 2, size, 1)), rng.random((size, length))
    others = (chosen + 1 + sum(draws > cut for cut in cuts)) % symbols
    return np.concatenate([signals, np.where(matches, chosen, others)], axis=1)


def hash_split(seed: int, tokens: Ids) -> NDArray[np.float64]:
    """(batch,): each input's own number from 0 to 1. A hash gives it, so there is no table."""
    keys = stream(seed, "holdout").integers(2**64, size=tokens.shape[1], dtype=np.uint64)
    mixed = _scramble(tokens.astype(np.uint64) + keys).sum(1, dtype=np.uint64)
    return _scramble(mixed) / 2.0**64


def _scramble(x: Any) -> Any:
    """The finishing step of SplitMix64 (Steele et al. 2014): each bit comes to depend on all."""
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return x ^ (x >> 31)
