"""Tasks whose answer the model writes. It reads the prompt, `=`, and its own answer so far."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.labels import IGNORED, share_right
from signal_task.registry import overrides
from signal_task.tasks.answers import LeftToRight
from signal_task.tasks.contract import Task
from signal_task.tasks.text import Ids, answers_text, unused_name


class NextTokenTask(Task):
    """Subclass with a `name` and write `answer`. A *length* is that of the prompt."""

    _needs_causal = True
    separated = True  # whether `=` follows the prompt
    ends = True  # whether `.` follows the answer; if not, each is the longest
    _shows_every_token = False  # whether a `format_answer` of its own hides no wrong token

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

    def landmarks_in(self, rows: Ids) -> dict[str, Ids]:
        """The same for each of these rows, (batch, tokens of the answer)."""
        places = self.landmarks(self.answer_kind.length_of(rows))
        return {name: np.tile(keys, (len(rows), 1)) for name, keys in places.items()}

    def longest_answer(self, length: int) -> int:
        return length

    def format_answer(self, answer: Ids) -> str:
        return self.answer_kind.joint.join(self.answer_kind.vocabulary[token] for token in answer)

    def format_working(self, prompt: Ids, answer: Ids) -> str | None:
        """What the model wrote on the way to its answer, if that is worth showing."""
        return None

    def label(self, tokens: Ids) -> Ids:
        """At each position the next token, if that belongs to the answer."""
        return self.answer_kind._written_out(self.answer_kind.inputs(tokens))[1]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.class_names = self.answer_kind.vocabulary
        self.classes = len(self.answer_kind.vocabulary)


class NextTokens(LeftToRight):
    """Rows of one length of prompt have one width. Padding comes last, where no answer sees it."""

    task: NextTokenTask
    longest_row = 6500
    lengths_read = None  # The model reads every prefix of a row.

    def __init__(self, task: NextTokenTask) -> None:
        super().__init__(task)
        self.has_working = overrides(type(task), "format_answer") and not task._shows_every_token
        if self.has_working:
            self.figures = (*self.figures, "accuracy_with_working")

    def decoder(self, config: Config, attention: Callable[[], Any]) -> Any:
        self.check(config)
        return super().decoder(config, attention)

    @cached_property
    def vocabulary(self) -> list[str]:
        vocabulary = list(self.task.symbols)
        if self.task.separated:
            vocabulary.append(unused_name("=", vocabulary))
        if self.task.ends:
            vocabulary.append(unused_name(".", vocabulary))
        return vocabulary

    @property
    def end(self) -> int | None:
        return len(self.vocabulary) - 1 if self.task.ends else None

    def ends_answer(self, tokens: Any) -> Any:
        """The end mark does, and so does a token that the task lacks, from a model of one's own."""
        return tokens >= (len(self.vocabulary) if self.end is None else self.end)

    def input_size(self, length: int) -> int:
        return self.task.prompt_size(length)

    def input_length(self, size: int) -> int:
        return bisect_right(range(1, size + 1), size, key=self.input_size)

    def first(self, length: int) -> int:
        """The position at which the answer's first token is predicted."""
        return self.input_size(length) + self.task.separated - 1

    def positions(self, length: int) -> int:
        return self.first(length) + self.task.longest_answer(length) + self.task.ends

    def limit(self, length: int) -> int:
        """The most tokens that the model may write, with the end mark."""
        return self.positions(length) - self.first(length)

    def before_the_answer(self, rows: Ids) -> int:
        return self.first(self.length_of(rows)) + 1

    def length(self, positions: int) -> int:
        return bisect_right(range(1, positions + 1), positions, key=self.positions)

    def rows(self, inputs: Ids) -> Ids:
        return self._written_out(inputs)[0]

    def blank_rows(self, inputs: Ids, places: int = 0) -> Ids:
        """Each prompt, its separator, and padding for the answer: as usual, or for `places`."""
        length = self.input_length(inputs.shape[1])
        width = self.first(length) + places if places else self.positions(length)
        rows = np.full((len(inputs), width), len(self.vocabulary) - 1)
        rows[:, : self.first(length) + 1] = len(self.task.symbols)  # the separator
        rows[:, : inputs.shape[1]] = inputs
        return rows

    def rows_with(
        self, prompts: Ids, answers: Sequence[Sequence[int]], places: int = 0
    ) -> tuple[Ids, Ids]:
        """Rows and labels for any answers, each with its end mark. One that is too long is cut."""
        rows = self.blank_rows(prompts, places)
        first, labels = self.first(self.input_length(prompts.shape[1])), np.full_like(rows, IGNORED)
        for row, answer in zip(labels, answers, strict=True):
            row[first : first + len(answer)] = answer[: len(row) - first]
        rows[:, 1:] = np.where(labels[:, :-1] == IGNORED, rows[:, 1:], labels[:, :-1])
        return rows, labels

    def inputs(self, rows: Ids) -> Ids:
        return rows[..., : self.input_size(self.length(rows.shape[-1]))]

    def _written_out(self, prompts: Ids) -> tuple[Ids, Ids]:
        """The rows and their labels, which are the same tokens one position earlier."""
        task, length = self.task, self.input_length(prompts.shape[1])
        start, longest = self.first(length) + 1, task.longest_answer(length)
        symbols = len(task.symbols)
        last = np.full((len(prompts), 1), len(self.vocabulary) - 1)  # It is written and never read.
        whole = np.hstack([self.blank_rows(prompts), last])
        answers = [*map(np.asarray, task.answers(prompts))] if len(prompts) else []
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

    def is_cut(self, tokens: Sequence[int]) -> bool:
        return self.task.ends and not self.ends_answer(np.array(tokens[-1:])).any()

    def text(self, tokens: Sequence[int], prompt: Ids) -> str:
        """An answer as people read it. It has no end mark, and ends in … if it was cut."""
        if len(tokens) and tokens[-1] >= len(self.vocabulary):
            return f"(token {len(tokens)} is class {tokens[-1]}, which is no symbol of this task)"
        text = self.task.format_answer(np.array([x for x in tokens if x != self.end], np.int64))
        return f"{text}…" if self.is_cut(tokens) else text

    def says(self, tokens: Sequence[int], prompt: Ids, answer: str) -> bool:
        """Whether these tokens give the answer that a file has."""
        return self.text(tokens, prompt) == answer

    def read_answer(self, prompt: Ids, text: str) -> list[int] | None:
        """The tokens of this answer, with the end mark. If the task has a format of its own, they
        are known only for its own answer."""
        if not overrides(type(self.task), "format_answer"):
            tokens = self.task.parse_in_file(text).tolist()
            return tokens if self.end is None else [*tokens, self.end]
        own = self.true_answer(prompt)
        return own if own and self.text(own, prompt) == text else None

    def true_answer(self, prompt: Ids) -> list[int] | None:
        """With its end mark. It is None if the task does not know it."""
        try:
            labels = self.labels(self.rows(prompt[None]))
        except KeyError:
            return None
        return labels[labels != IGNORED].tolist()

    def reads_right(self, said: list[int], truth: list[int], prompt: Ids) -> bool:
        """Whether the answer is right, whatever the working is."""
        if said == truth or not self.has_working:
            return said == truth
        return self.text(said, prompt) == self.text(truth, prompt)

    def credit(self, said: Ids, labels: Ids) -> float:
        """Only whole answers count. After its first slip, a model would be helped by the truth."""
        return float(share_right(said, labels))

    def judged(self, said: Ids, labels: Ids) -> tuple[list[int], list[int]]:
        """Up to its first mistake, what the model says here is what it would generate."""
        said, truth = said[labels != IGNORED], labels[labels != IGNORED]
        return said[: (said != truth).argmax() + 1].tolist(), truth.tolist()

    def compared(self, said: list[int], truth: list[int]) -> str:
        wrong, right = (answers_text([x[len(said) - 1]], self.vocabulary) for x in (said, truth))
        return f"token {len(said)} of the answer is '{wrong}', not '{right}'"
