"""YAML in which every value stays text, exactly as typed, until its reader gives it a type."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import yaml

from signal_task.config.values import check_commas
from signal_task.errors import UserError, naming, quoted
from signal_task.system.files import decoded, read_bytes

MAX_BYTES = 100_000
MAX_DEPTH = 8
MAX_VALUES = 100_000  # once every alias is written out
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"


class TextLoader(yaml.CBaseLoader, yaml.constructor.SafeConstructor):
    """A list as a key becomes a tuple. PyYAML alone would keep the last of two equal keys."""

    yaml_constructors: ClassVar[dict[Any, Any]] = {}  # so that no tag gives a value a type

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        return {self.key(key): self.construct_object(value, True) for key, value in node.value}

    def key(self, node: Any) -> str | tuple[str, ...]:
        key = self.construct_object(node, True)
        if isinstance(key, list) and all(isinstance(name, str) for name in key):
            return tuple(key)
        if not isinstance(key, str):
            raise UserError(f"the key on line {_line(node)} is {quoted(key)}, not a name")
        return key


def read_mapping(path: Path) -> dict[Any, Any]:
    """A file of settings. In these alone, a comma may be part of a number."""
    root = _document(decoded(read_bytes(path, MAX_BYTES)))
    for node in _nodes(root):
        if isinstance(node, yaml.SequenceNode) and all(x.id == "scalar" for x in node.value):
            with naming(f"line {_line(node)}"):
                check_commas(_as_typed(node.value))
    return _mapping(root, TextLoader)


def parse_mapping(content: str, reader: type[TextLoader] = TextLoader) -> dict[Any, Any]:
    return _mapping(_document(content), reader)


def _refuse_pasted_marks(content: str) -> None:
    """Text from a chat or a web page brings marks that YAML would take for parts of names."""
    for number, line in enumerate(content.split("\n"), 1):
        if line.startswith("```"):
            raise UserError(f"line {number} is a Markdown fence, ```; remove the fences")
        bare = re.sub(r""""(\\.|[^"])*"|'[^']*'|(^|[ \t])#.*""", "", line)
        if re.search(r"(?<!\w)\xa0|\xa0(?!\w)", bare):
            raise UserError(f"line {number} has a no-break space; type an ordinary space there")


def _document(content: str) -> yaml.Node:
    _refuse_pasted_marks(content)
    # YAML allows tabs before a comment and on an empty line, and libyaml alone does not.
    content = re.sub(r"(?m)^[ \t]+(?=#|\r?$)", lambda found: " " * len(found[0]), content)
    try:
        depth = 0
        for event in yaml.parse(content, TextLoader):  # before any code recurses into it
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise UserError(TOO_DEEP)
        documents = [node for node in yaml.compose_all(content, TextLoader) if node.value]
    except yaml.MarkedYAMLError as error:
        raise _invalid(error) from None
    except yaml.YAMLError:
        raise UserError("not a text file in UTF-8 or UTF-16; save it as UTF-8") from None
    if len(documents) > 1:
        raise UserError("holds several YAML documents, separated by ---; keep one")
    return documents[0] if documents else yaml.MappingNode("", [])


def _mapping(root: yaml.Node, reader: type[TextLoader]) -> dict[Any, Any]:
    if not isinstance(root, yaml.MappingNode):
        raise UserError("expected lines such as 'name: value', with a space after the colon")
    loader = reader("")
    for node in list(_nodes(root)):
        seen = set()
        for key, value in node.value if isinstance(node, yaml.MappingNode) else []:
            if (name := loader.key(key)) in seen:
                raise UserError(f"duplicate key {quoted(name)} on line {_line(key)}")
            seen.add(name)
            if name == "<<" and not key.style and value.id != "scalar":
                key.tag = "tag:yaml.org,2002:merge"
    try:
        return loader.construct_mapping(root)
    except yaml.MarkedYAMLError as error:
        raise _invalid(error) from None


def _nodes(root: yaml.Node) -> Iterator[yaml.Node]:
    """Every node, as often as aliases name it. There are limits, as those multiply without end."""
    waiting = [(root, 0)]
    for _ in range(MAX_VALUES):
        node, depth = waiting.pop()
        yield node
        if node.id != "scalar":  # type: ignore[attr-defined]
            if depth >= MAX_DEPTH:
                raise UserError(TOO_DEEP)
            pairs = node.value if isinstance(node, yaml.MappingNode) else [node.value]
            waiting += [(child, depth + 1) for pair in pairs for child in pair]
        if not waiting:
            return
    raise UserError(f"its aliases expand past the limit of {MAX_VALUES:,} values")


def _as_typed(items: list[Any]) -> str:
    """A list's items, with a space after each comma that had one."""
    text = items[0].value if items else ""
    for before, item in pairwise(items):
        touching = item.start_mark.index == before.end_mark.index + 1 and not item.style
        text += ("," if touching else ", ") + item.value
    return text


def _line(node: Any) -> int:
    return int(node.start_mark.line + 1)


def _invalid(error: yaml.MarkedYAMLError) -> UserError:
    line = error.problem_mark.line + 1 if error.problem_mark else "?"
    return UserError(f"line {line} is not valid YAML: {error.problem}")
