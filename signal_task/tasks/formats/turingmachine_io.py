"""The YAML of turingmachine.io, as it exports a document or as the bare source."""

import re
from typing import Any

from signal_task.config.yaml_files import TextLoader, parse_mapping
from signal_task.errors import UserError, did_you_mean, naming, quoted
from signal_task.tasks.formats.content import Content, turing_machine

NULL = ("", "~", "null", "Null", "NULL")
BASES = {"0b[01_]+": 2, "0x[0-9a-fA-F_]+": 16, "0[0-7_]*": 8, "[1-9][0-9_]*": 10}


class SiteLoader(TextLoader):
    """The site gives an unquoted value a type, and then turns it back into text. So 00 is 0."""

    def construct_scalar(self, node: Any) -> Any:
        if node.style:
            return node.value
        for form, base in BASES.items():
            if re.fullmatch(f"[-+]?{form}(?<!_)", node.value) and len(node.value) < 22:
                return str(int(node.value.replace("_", ""), base))
        return None if node.value in NULL else node.value

    def key(self, node: Any) -> str:
        """It joins a list with commas, and splits that again later."""
        if node.id == "sequence" and all(x.id == "scalar" for x in node.value):
            return ",".join(self.construct_scalar(x) or "" for x in node.value)
        is_null = node.id == "scalar" and self.construct_scalar(node) is None
        return "null" if is_null else str(super().key(node))


def read_turingmachine_io(text: str, symbols: str) -> Content:
    file = parse_mapping(text, SiteLoader)
    if isinstance(source := file.get("source code"), str):
        with naming("in its source code"):
            return read_turingmachine_io(source, symbols)
    table, synonyms = file.get("table"), file.get("synonyms") or {}
    for key in ("blank", "start state"):
        if not (file.get(key) and isinstance(file[key], str)):
            raise UserError(f"it needs one name as its {key}")
    if not (isinstance(table, dict) and isinstance(synonyms, dict)):
        raise UserError("its table and its synonyms must each map names to instructions")
    rules = [rule for state, row in table.items() for rule in _rules(state, row or {}, synonyms)]
    for state in [file["start state"], *(rule[4] for rule in rules)]:
        if state not in table:
            raise UserError(
                f"state {quoted(state)} is not in the table{did_you_mean(state, table)}"
            )
    example = file.get("input") or ""
    if not isinstance(example, str):
        raise UserError(f"its input is text, not {quoted(example)}")
    machine = turing_machine(file["start state"], file["blank"], rules, (), example + symbols)
    return machine | {"example": example}


def _rules(state: str, row: Any, synonyms: dict[str, Any]) -> list[tuple[str, str, str, str, str]]:
    """If two keys hold one symbol, the later wins. JavaScript puts whole numbers first."""
    if not isinstance(row, dict):
        raise UserError(f"state {quoted(state)} must map symbols to instructions")
    rules = {}
    for key in sorted(row, key=lambda key: not re.fullmatch("0|[1-9][0-9]*", key)):
        with naming(f"state {quoted(state)}, symbol {quoted(key)}"):
            write, move, target = _instruction(row[key], synonyms)
        for read in _symbols(key):
            rules[read] = state, read, write or read, move, state if target is None else target
    return list(rules.values())


def _symbols(key: str) -> list[str]:
    """Commas part the symbols. A comma that stands where a symbol should is one."""
    return [found[1] for found in re.finditer(r"(,|[^,]+)(?:,|\Z)", key)]


def _instruction(value: Any, synonyms: dict[str, Any]) -> tuple[str | None, str, str | None]:
    """What to write, the move and the next state. Either name is None if it stays as it is."""
    if isinstance(value, str) and value not in ("L", "R"):
        value = synonyms.get(value, value)
    parts = {value: None} if isinstance(value, str) else value
    fits = isinstance(parts, dict) and all(isinstance(x, str | None) for x in parts.values())
    moves = [key for key in parts if key != "write"] if fits else []
    if moves not in (["L"], ["R"]) or not parts.get("write", "nothing"):
        raise UserError(
            f"an instruction is L, R, a synonym, or such as {{write: 1, R: next}}; "
            f"not {quoted(value)}"
        )
    return parts.get("write"), moves[0], parts[moves[0]]
