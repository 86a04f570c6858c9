"""The task that a machine's file makes."""

from typing import Any

from signal_task.config import Config
from signal_task.config.from_task import TaskFile, stored_content
from signal_task.config.yaml_files import MAX_BYTES, parse_mapping
from signal_task.errors import UserError
from signal_task.registry import NamedTask
from signal_task.system.files import read_bytes, user_path
from signal_task.tasks.formats.our_yaml import read_automaton
from signal_task.tasks.rules.layout import About, Layout
from signal_task.tasks.rules.machine_layout import MachineLayout
from signal_task.tasks.rules.machine_table import tabulate_machine
from signal_task.tasks.rules.notations import Symbols
from signal_task.tasks.rules.recipes import LOCAL_RULE


class MachineFile(NamedTask):
    name, _needs_causal = "machine", True
    options = {"table": ""}  # noqa: RUF012

    @classmethod
    def _file(cls, config: Config) -> TaskFile:
        if not (path := config.options["table"]):
            raise UserError("the machine task needs its table: give --option table=FILE.yaml")
        return TaskFile(
            [path],
            lambda: {
                "content": read_automaton(parse_mapping(read_bytes(user_path(path), MAX_BYTES)))
            },
        )

    @classmethod
    def _recipe(cls, config: Config) -> dict[str, Any]:
        is_read = "content" in stored_content(config)
        return cls._make(config).default_settings() if is_read else LOCAL_RULE

    @classmethod
    def _make(cls, config: Config) -> Layout:
        content = stored_content(config)["content"]

        def step(state: str, symbol: str) -> tuple[str, str]:
            state = content["transitions"][state][content["alphabet"].index(symbol)]
            return state, "accept" if state in content["accept"] else "reject"

        table = tabulate_machine(cls.name, [content["alphabet"]], content["start"], step)
        about = About(cls.name, "Does the automaton of this table accept the input?")
        return MachineLayout(config, about, table, Symbols(last_only=True))
