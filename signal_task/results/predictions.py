"""A model's answers to the lines of a file, and the scores that follow from them."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Prediction:
    """The model's answer to one line of a file.

    Attributes:
        line: its number, from 1.
        prompt: as the file gives it.
        answer: as the file gives it.
        prediction: as the model generates it.
        right: whether the two agree.
        length: of the prompt.
        tokens: of the true answer, or 0 if the task has no tokens for that text.
        right_tokens: among those, each predicted after the true ones before it.
        cut: whether the model had not ended its answer at the limit.
        right_working: None if the task has no working.
        rule_gives: the task's own answer, if it has a rule and the file differs from it.
        trained_on: whether training had this prompt, or None if that is not known.
    """

    line: int
    prompt: str
    answer: str
    prediction: str
    right: bool
    length: int
    tokens: int
    right_tokens: int
    cut: bool
    right_working: bool | None
    rule_gives: str | None
    trained_on: bool | None = None


@dataclass(frozen=True, repr=False)
class FileScore:
    """What `Run.evaluate(data=...)` returns.

    Attributes:
        predictions: one for each line.
        inputs: how many lines there are.
        errors: those with a wrong answer.
        accuracy_with_working: the share with all the working right too, if the task has any.
        cut: lines whose answer had not ended at the limit.
        token_accuracy: the share of right tokens, each predicted after the true ones before it.
        by_length: the same scores for each length of prompt.
    """

    predictions: list[Prediction]

    def __repr__(self) -> str:
        return f"{self.errors:,} wrong of {self.inputs:,} lines"

    @property
    def inputs(self) -> int:
        return len(self.predictions)

    @property
    def errors(self) -> int:
        return sum(not line.right for line in self.predictions)

    @property
    def accuracy(self) -> float:
        """The share of exact matches."""
        return 1 - self.errors / self.inputs

    @property
    def accuracy_with_working(self) -> float | None:
        if self.predictions[0].right_working is None:
            return None
        return sum(bool(line.right_working) for line in self.predictions) / self.inputs

    @property
    def cut(self) -> int:
        return sum(line.cut for line in self.predictions)

    @property
    def token_accuracy(self) -> float | None:
        tokens = sum(line.tokens for line in self.predictions)
        return sum(line.right_tokens for line in self.predictions) / tokens if tokens else None

    @property
    def trained_on(self) -> int | None:
        """How many of the prompts were also prompts of training."""
        if self.predictions[0].trained_on is None:
            return None
        return sum(bool(line.trained_on) for line in self.predictions)

    @property
    def foreign_answers(self) -> int:
        """How many of the file's answers are not what a task with a rule of its own gives."""
        return len(self.disagreements)

    @property
    def disagreements(self) -> list[Prediction]:
        """Those lines. The rule or the file is wrong on each, whatever the model says."""
        return [line for line in self.predictions if line.rule_gives is not None]

    @property
    def by_length(self) -> dict[int, "FileScore"]:
        groups: dict[int, list[Prediction]] = {}
        for line in self.predictions:
            groups.setdefault(line.length, []).append(line)
        return {length: FileScore(lines) for length, lines in sorted(groups.items())}
