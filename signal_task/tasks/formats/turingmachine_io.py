"""The YAML of turingmachine.io, as it exports a document or as the bare source."""

from typing import Any

from signal_task.config.yaml_files import parse_mapping
from signal_task.errors import UserError, did_you_mean, naming, quoted
from signal_task.tasks.formats.content import Content, turing_machine

NULL = ("", "~", "null")


def read_turingmachine_io(file: dict[Any, Any], symbols: str) -> Content:
    if isinstance(source := file.get("source code"), str):
        with naming("in its source code"):
            return read_turingmachine_io(parse_mapping(source), symbols)
    table, synonyms = file.get("table"), file.get("synonyms") or {}
    for key in ("blank", "start state"):
        if not (file.get(key) and isinstance(file[key], str)):
            raise UserError(f"it needs one name as its {key}")
    if not (isinstance(table, dict) and isinstance(synonyms, dict)):
        raise UserError("its table and its synonyms must each map names to instructions")
    rules = []
    for state, row in table.items():
        if not (isinstance(state, str) and (isinstance(row, dict) or row in NULL)):
            raise UserError(f"state {quoted(state)} must map symbols to instructions")
        for key, value in row.items() if isinstance(row, dict) else ():
            with naming(f"state {quoted(state)}, symbol {quoted(key)}"):
                write, move, target = _instruction(
                    synonyms.get(value, value) if isinstance(value, str) else value
                )
            target = target if target in table or target not in NULL else state
            rules += [(state, read, write or read, move, target) for read in _symbols(key)]
    for state in [file["start state"], *(rule[4] for rule in rules)]:
        if state not in table:
            raise UserError(
                f"state {quoted(state)} is not in the table{did_you_mean(state, table)}"
            )
    example = file.get("input", "")
    if not isinstance(example, str):
        raise UserError(f"its input is text, not {quoted(example)}")
    machine = turing_machine(file["start state"], file["blank"], rules, (), example + symbols)
    return machine | {"example": example}


def _symbols(key: str | tuple[str, ...]) -> list[str]:
    """The site joins a list with commas and splits it again, so '0,1' is a list too."""
    return list(key) if isinstance(key, tuple) else key.split(",") if len(key) > 2 else [key]


def _instruction(value: Any) -> tuple[str, str, str]:
    """What to write, the move and the next state. Either name is empty if it stays as it is."""
    parts = {value: ""} if isinstance(value, str) else value
    fits = isinstance(parts, dict) and all(isinstance(x, str) for x in parts.values())
    moves = [key for key in parts if key != "write"] if fits else []
    if moves not in (["L"], ["R"]):
        raise UserError(
            f"an instruction is L, R, a synonym, or such as {{write: 1, R: next}}; "
            f"not {quoted(value)}"
        )
    return parts.get("write", ""), moves[0], parts[moves[0]]
