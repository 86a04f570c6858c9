"""YAML files, read as people save them. Every value stays text until a setting gives it a type."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from signal_task.config import Config, coerce_all
from signal_task.errors import UserError, quoted
from signal_task.files import write_atomically

MAX_BYTES = 100_000
MAX_DEPTH = 8
# UTF-32 first: its little-endian mark begins with that of UTF-16.
MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
# What word processors and web pages leave in pasted text.
PASTED = str.maketrans("\u00a0\u202f‘’“”", "  ''\"\"", "\ufeff\u200b\x1a")


def read_config(path: Path) -> dict[str, Any]:
    """The settings that a config file gives, each checked."""
    with naming(path):
        return coerce_all(read_mapping(path))


def write_config(path: Path, config: Config) -> None:
    write_atomically(path, yaml.safe_dump(asdict(config), sort_keys=False))


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Says, in any complaint from the block, where the fault is."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from None


def read_mapping(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(str(error.strerror)) from None
    if len(raw) > MAX_BYTES:
        raise UserError(f"larger than the limit of {MAX_BYTES:,} bytes")
    text = _decode(raw).translate(PASTED).replace("\t", "  ")
    text = re.sub(r"(?m)^```\w*", "", text)  # the fence of a block copied from Markdown
    try:
        _check_depth(text)
        documents = [node for node in yaml.compose_all(text, yaml.BaseLoader) if node.value]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise UserError(f"line {line} is not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise UserError("not a text file") from None
    if len(documents) > 1:
        raise UserError("holds several YAML documents, separated by ---; keep one")
    content = _plain(documents[0]) if documents else {}
    if not isinstance(content, dict):
        raise UserError("expected lines such as 'steps: 2000', with a space after the colon")
    return content


def _decode(raw: bytes) -> str:
    for encoding, marks in MARKS.items():
        if raw.startswith(marks):
            return raw.decode(encoding, errors="replace")
    if b"\0" in raw[:2]:  # UTF-16 without a mark
        return raw.decode("utf-16-le" if raw[0] else "utf-16-be", errors="replace")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp1252", errors="replace")


def _check_depth(text: str) -> None:
    """On the flat stream of events, before anything recurses or an alias multiplies."""
    depth, collections = 0, set()
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
            collections.add(event.anchor)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise UserError(f"nested deeper than the limit of {MAX_DEPTH} levels")
        if isinstance(event, yaml.AliasEvent) and event.anchor in collections:
            raise UserError("an alias may stand for one value only, not for a list or a mapping")


def _plain(node: yaml.Node) -> Any:
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item) for item in node.value]
    mapping = {}
    for key_node, value in node.value:
        key, line = _plain(key_node), key_node.start_mark.line + 1
        if not isinstance(key, str):
            raise UserError(f"the key on line {line} is {quoted(key)}, not a name")
        if key in mapping:
            raise UserError(f"duplicate key {quoted(key)} on line {line}")
        mapping[key] = _plain(value)
    return mapping
