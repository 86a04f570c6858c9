"""The task that `--machine` or `--regex` makes: from a file to its content, and on to a layout."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from signal_task.config import Config
from signal_task.config.settings import OPTION
from signal_task.config.task_files import TaskFile
from signal_task.config.yaml_files import parse_mapping
from signal_task.errors import UserError, quoted
from signal_task.registry import NamedTask
from signal_task.system.files import decoded, is_file, read_bytes, user_path
from signal_task.tasks.formats.busy_beaver import is_busy_beaver, read_busy_beaver
from signal_task.tasks.formats.content import Content
from signal_task.tasks.formats.jflap import DIALECTS, read_jflap
from signal_task.tasks.formats.our_yaml import read_ours
from signal_task.tasks.formats.regex import read_regex
from signal_task.tasks.formats.turingmachine_io import read_turingmachine_io
from signal_task.tasks.rules.layout import About, Layout
from signal_task.tasks.rules.machine_layout import MachineLayout
from signal_task.tasks.rules.machine_table import tabulate_machine
from signal_task.tasks.rules.notations import Joined, Symbols, Verdict
from signal_task.tasks.rules.turing_layout import TuringLayout
from signal_task.tasks.rules.turing_table import tabulate_turing
from signal_task.tasks.text import unused_name

MAX_BYTES = 1_000_000


class MachineFile(NamedTask):
    name = "machine"
    # The table is another way to name the file. The alphabet has symbols beside the machine's own.
    options = {"table": "", "alphabet": "", "dialect": ""}  # noqa: RUF012

    @classmethod
    def _file(cls, config: Config) -> TaskFile:
        table, symbols, dialect = (config.options[name] for name in cls.options)
        if len(names := [x for x in (config.machine, config.regex, table) if x]) != 1:
            raise UserError("the machine task needs one of --machine FILE and --regex TEXT")
        if dialect not in ("", *DIALECTS):
            raise UserError(f"option dialect is {' or '.join(DIALECTS)}, not {quoted(dialect)}")
        read = _read_expression if config.regex else _read_file
        read_as = [*names, symbols, dialect] if symbols or dialect else names
        return TaskFile(read_as, partial(read, names[0], dialect, symbols), is_file(names[0]))

    @classmethod
    def _make(cls, config: Config) -> Layout:
        file, unset = config.file, [x for x in cls.options if not config.options[x]]
        name = config.regex or Path(file["read_as"][0]).name
        about = About(
            "machine", "", title=name, uses=("regex",) if config.regex else ("machine",),
            ignores=tuple(OPTION + x for x in [*file.get("ignores", ()), *unset]),
        )  # fmt: skip
        layout = LAYOUTS[file.get("layout") or file["content"]["kind"]](config, about)
        layout.typing = replace(layout.typing, advice="; train with --option alphabet= for more")
        return layout


def _read_expression(pattern: str, _dialect: str, symbols: str) -> dict[str, Any]:
    return {"content": read_regex(pattern, symbols), "ignores": ["dialect"]}


def _read_file(name: str, dialect: str, symbols: str) -> dict[str, Any]:
    """Tells the kind of a file from its content."""
    is_value = is_busy_beaver(name) and not is_file(name)
    text = name if is_value else decoded(read_bytes(user_path(name), MAX_BYTES))
    if text.lstrip().startswith("<"):
        return read_jflap(text, dialect, symbols)
    if is_busy_beaver(text):
        return {"content": read_busy_beaver(text), "ignores": ["alphabet", "dialect"]}
    if not (file := parse_mapping(text)):
        raise UserError("the file is empty, or holds only comments")
    of_the_site = file.keys() & {"source code", "start state", "table"}
    content = read_turingmachine_io(text, symbols) if of_the_site else read_ours(file, symbols)
    return {"content": content, "ignores": ["dialect"]}


def _following(content: Content, state: str, symbol: str) -> str:
    return str(content["transitions"][state][content["alphabet"].index(symbol)])


def _verdict(content: Content, state: str) -> str:
    return "accept" if state in content["accept"] else "reject"


def _automaton(config: Config, about: About) -> Layout:
    content, name = config.file["content"], about.title

    def step(state: str, symbol: str) -> tuple[str, str]:
        return (following := _following(content, state, symbol)), following

    parts = [content["alphabet"]], content["start"], step, partial(_verdict, content)
    table = replace(tabulate_machine("given", *parts), answers_empty=True)
    what = "regular expression {} match" if config.regex else "automaton {} accept"
    about = replace(about, question=f"Does the {what.format(name)} the whole input?")
    return MachineLayout(config, about, table, Verdict())


def _running_verdicts(config: Config, about: About) -> Layout:
    """An automaton that gives a verdict after each symbol, and none on the empty input."""
    content, name = config.file["content"], about.title

    def step(state: str, symbol: str) -> tuple[str, str]:
        return (following := _following(content, state, symbol)), _verdict(content, following)

    table = tabulate_machine("given", [content["alphabet"]], content["start"], step)
    about = replace(about, question=f"Does the automaton {name} accept the input?")
    return MachineLayout(config, about, table, Symbols(last_only=True))


def _transducer(config: Config, about: About) -> Layout:
    """Where it has no transition, the machine stops, and writes nothing more."""
    content, name = config.file["content"], about.title

    stopped = unused_name("stopped", content["rules"])

    def last(state: str) -> str:
        return str(content["last"].get(state, ""))

    def step(state: str, symbol: str) -> Any:
        return content["rules"].get(state, {}).get(symbol, [stopped, last(state)])

    table = tabulate_machine("given", [content["alphabet"]], content["start"], step, last)
    about = replace(about, question=f"What does the machine {name} write for the input?")
    return MachineLayout(config, about, replace(table, answers_empty=True), Joined())


def _turing(config: Config, about: About) -> Layout:
    content, name = config.file["content"], about.title

    def step(state: str, symbol: str) -> Any:
        return content["rules"].get(state, {}).get(symbol)

    parts = content["symbols"], content["blank"], content["start"], step, content["accept"] or None
    machine = "this Turing machine" if is_busy_beaver(name or "") else f"the Turing machine {name}"
    question = f"Run {machine} until it halts. What is on its tape?"
    about = replace(about, question=question, example=content.get("example"))
    return TuringLayout(config, about, tabulate_turing("given", *parts))


LAYOUTS = {
    "automaton": _automaton,
    "transducer": _transducer,
    "turing": _turing,
    "running verdicts": _running_verdicts,
}
