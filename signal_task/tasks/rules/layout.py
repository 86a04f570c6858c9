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
    uses: tuple[str, ...] = ()  # the settings that the rule was made from
    ignores: tuple[str, ...] = ()  # options of its task that this kind of file has no use for
    plugin: object = None  # It loads the author's file in a process that unpickles the task.


class Layout(WindowTask):
    def __init__(self, config: Config, about: About, table: Any) -> None:
        super().__init__(config)
        self.about, self.table = about, table
        self.name, self.question, self.uses = about.name, about.question, about.uses
        self.title = about.title or about.name.replace("_", " ").capitalize()
        if about.lengths is not None:
            self.lengths = about.lengths
        if about.lesson:
            self.lesson = about.lesson

    def recipe(self) -> dict[str, Any]:
        raise NotImplementedError

    def default_settings(self) -> dict[str, Any]:
        return self.recipe() | dict(self.about.settings)

    def _settings_read(self, config: Config) -> set[str]:
        return super()._settings_read(config) - set(self.about.ignores)

    def rule_as_data(self) -> dict[str, Any]:
        return {"kind": self.table.kind} | asdict(self.table)
