"""A layout is the task that a table makes: its tokens, its position ids and its windows."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from signal_task.config import Config
from signal_task.tasks.lessons import Lesson
from signal_task.tasks.rules.windows import WindowTask


@dataclass(frozen=True)
class About:
    """What a rule's author says beside the rule."""

    name: str
    question: str
    lengths: Sequence[int] | None = None
    lesson: Lesson | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    title: str | None = None  # of the machine, if that is not the name of its task
    example: str | None = None  # an input
    plugin: object = None  # It loads the author's file in a process that unpickles the task.


class Layout(WindowTask):
    def __init__(self, config: Config, about: About, table: Any) -> None:
        super().__init__(config)
        self.about, self.table = about, table
        self.name, self.question = about.name, about.question
        self.title = about.title or about.name.replace("_", " ").capitalize()
        if about.lengths is not None:
            self.lengths = about.lengths
        if about.lesson:
            self.lesson = about.lesson

    def recipe(self) -> dict[str, Any]:
        raise NotImplementedError

    def default_settings(self) -> dict[str, Any]:
        own = ("min_len", "max_len") if self._sets_lengths else ()
        return {k: v for k, v in self.recipe().items() if k not in own} | dict(self.about.settings)

    def rule_as_data(self) -> dict[str, Any]:
        return {"kind": self.table.kind} | asdict(self.table)
