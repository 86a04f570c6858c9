"""Tasks whose answer the model writes. It reads the prompt, `=`, and its own answer so far."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.labels import IGNORED
from signal_task.tasks.answers import EachPosition
from signal_task.tasks.contract import Ids, Task


class NextTokenTask(Task):
    """Subclass with a `name` and write `answer`. A *length* is that of the prompt."""

    needs_causal = True
    separated: ClassVar[bool] = True  # whether `=` follows the prompt
    shortest: ClassVar[int] = 1  # prompt
    ends: ClassVar[bool] = True  # whether `.` follows the answer; if not, each is the longest

    @cached_property
    def answer_kind(self) -> "NextTokens":
        return NextTokens(self)

    def answer(self, prompt: Ids) -> Sequence[int] | Ids:
        """The ids of the right answer to one prompt."""
        raise NotImplementedError(f"{type(self).__name__} must define answer")

    def answers(self, prompts: Ids) -> Iterable[Sequence[int] | Ids]:
        """Override this to answer a whole batch at once."""
        return map(self.answer, prompts)

    def prompt_size(self, length: int) -> int:
        return self.signals + length

    def landmarks(self, length: int) -> dict[str, Ids]:
        """Named places that a head may read: for each token of the answer, a position or −1."""
        return {}

    def longest_answer(self, length: int) -> int:
        return length

    def format_answer(self, answer: Ids) -> str:
        return self._joint.join(self.answer_kind.vocabulary[token] for token in answer)

    def label(self, tokens: Ids) -> Ids:
        """At each position the next token, if that belongs to the answer."""
        return self.answer_kind.written_out(self.answer_kind.inputs(tokens))[1]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.class_names = self.answer_kind.vocabulary
        self.classes = len(self.answer_kind.vocabulary)


class NextTokens(EachPosition):
    """Rows of one length of prompt have one width. Padding comes last, where no answer sees it."""

    task: NextTokenTask
    generated, across_lengths = True, "accuracy"

    def __init__(self, task: NextTokenTask) -> None:
        super().__init__(task)
        self.shortest = task.shortest

    def decoder(self, config: Config, attention: Callable[[], Any]) -> Any:
        self.check(config)
        return super().decoder(config, attention)

    def check(self, config: Config) -> None:
        super().check(config)
        if not config.causal:
            raise UserError(f"the {self.task.name} task needs causal, or it would see its answer")
        if config.log_length:
            raise UserError(
                "log_length scales by the whole length, which is unknown while generating"
            )

    @cached_property
    def vocabulary(self) -> list[str]:
        return [*self.task.symbols, *"=" * self.task.separated, *"." * self.task.ends]

    @property
    def end(self) -> int | None:
        return len(self.vocabulary) - 1 if self.task.ends else None

    def input_size(self, length: int) -> int:
        return self.task.prompt_size(length)

    def input_length(self, size: int) -> int:
        return bisect_right(range(1, size + 1), size, key=self.input_size)

    def first(self, length: int) -> int:
        """The position at which the answer's first token is predicted."""
        return self.input_size(length) + self.task.separated - 1

    def positions(self, length: int) -> int:
        return self.first(length) + self.task.longest_answer(length) + self.task.ends

    def length(self, positions: int) -> int:
        return bisect_right(range(1, positions + 1), positions, key=self.positions)

    def rows(self, inputs: Ids) -> Ids:
        return self.written_out(inputs)[0]

    def inputs(self, rows: Ids) -> Ids:
        return rows[..., : self.input_size(self.length(rows.shape[-1]))]

    def written_out(self, prompts: Ids) -> tuple[Ids, Ids]:
        """The rows and their labels, which are the same tokens one position earlier."""
        task, length = self.task, self.input_length(prompts.shape[1])
        start, longest, symbols = (
            self.first(length) + 1,
            task.longest_answer(length),
            len(task.symbols),
        )
        whole = np.full((len(prompts), self.positions(length) + 1), len(self.vocabulary) - 1)
        whole[:, :start] = symbols  # the separator
        whole[:, : prompts.shape[1]] = prompts
        answers = [*map(np.asarray, task.answers(prompts))]
        if any(x.ndim != 1 or (x.size and x.dtype.kind not in "iub") for x in answers):
            raise UserError(f"the {task.name} task's answer must be a list of ids")
        sizes = np.array([len(x) for x in answers], np.int64)
        if len(odd := sizes[(sizes > longest) | ((sizes < longest) & (not task.ends))]):
            raise UserError(
                f"the {task.name} task answers a prompt of length {length} with {odd[0]} tokens, "
                f"and the model has places for {longest}; define longest_answer(length)"
            )
        tokens = np.concatenate([np.zeros(0, np.int64), *answers])
        if ((tokens < 0) | (tokens >= symbols)).any():
            raise UserError(f"the {task.name} task's answer has ids outside 0 to {symbols - 1}")
        place = np.arange(whole.shape[1]) - start  # within the answer
        whole[(place >= 0) & (place < sizes[:, None])] = tokens
        counts = (place >= 0) & (place < sizes[:, None] + task.ends)
        return whole[:, :-1].copy(), np.where(counts, whole, IGNORED)[:, 1:]

    def text(self, tokens: Sequence[int]) -> str:
        """An answer as people read it, without its end mark."""
        return self.task.format_answer(np.array([x for x in tokens if x != self.end], np.int64))

    def judged(self, said: Ids, labels: Ids) -> tuple[list[int], list[int]]:
        """Up to its first mistake, what the model says here is what it would generate."""
        said, truth = said[labels != IGNORED], labels[labels != IGNORED]
        return said[: (said != truth).argmax() + 1].tolist(), truth.tolist()

    def compared(self, said: list[int], truth: list[int]) -> str:
        wrong, right = (self.vocabulary[x[len(said) - 1]] for x in (said, truth))
        return f"token {len(said)} of the answer is '{wrong}', not '{right}'"
