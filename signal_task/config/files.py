"""YAML files, read as people save them. Every value stays text until a setting gives it a type."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml
from charset_normalizer import from_bytes

from signal_task.config import Config
from signal_task.config.numbers import check_commas
from signal_task.config.settings import coerce_all, normal_key
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.system.files import user_path, write_atomically

MAX_BYTES = 100_000
MAX_DEPTH = 8
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
MAX_VALUES = 100_000  # once every alias is written out
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
# What word processors and web pages leave in pasted text, where it is not part of a value.
INVISIBLE = str.maketrans("", "", "\ufeff\u200b\x1a")
PASTED = re.compile(
    r"""(?mx)
    (?<![^\s\[{,:]) (?: "(?:\\.|[^"\\\n])*" | '(?:''|[^'\n])*' )  # a quoted value, left as it is
    | (?P<space> (?:^|(?<=[-:,\[{])) [^\S\n]+ | [^\S\n]+ (?=$|[\#:,\]}]) )
    """
)
CURLY = re.compile(r"(?m)(^ *|: +|- +|[\[{,] *)[‘“](.*?)[’”](?= *(?:$|[,:\]}#]))")
# A wheel holds a copy of configs/. In a checkout, that folder is beside the package.
PRESETS = Path(__file__).parents[1] / "presets"
if not PRESETS.is_dir():
    PRESETS = Path(__file__).parents[2] / "configs"


def find_config(name: str | Path, folder: Path = Path(), presets: Path = PRESETS) -> Path:
    """A file, or else the preset that `fast`, `fast.yaml` or `configs/fast.yaml` names."""
    path = folder / user_path(name)
    if path.exists() and not path.is_dir():
        return path
    known = {preset.stem: preset for preset in sorted(presets.glob("*.yaml"))}
    word = Path(name).as_posix().removeprefix("configs/").removeprefix("sweeps/")
    if preset := known.get(word.removesuffix(".yaml")):
        return preset
    hint = did_you_mean(word, known) or f"; the presets are {', '.join(known)}"
    raise UserError(f"{path}: {'Is a folder' if path.exists() else 'No such file or preset'}{hint}")


def read_settings(config: Config | Mapping[str, Any] | str | Path | None) -> dict[str, Any]:
    if isinstance(config, str | Path):
        return read_config(find_config(config))
    return asdict(config) if isinstance(config, Config) else coerce_all(config or {})


def load_config(config: str | Path, **settings: Any) -> Config:
    """From a preset's name or a file, with any setting changed by a keyword."""
    return Config(**read_settings(config) | coerce_all(settings))


def read_config(path: Path) -> dict[str, Any]:
    """The settings that a config file gives, each checked."""
    with naming(path):
        return coerce_all(read_mapping(path))


def write_config(path: Path, config: Config) -> None:
    write_atomically(path, yaml.safe_dump(asdict(config), sort_keys=False, width=MAX_BYTES))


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
    text = _as_typed(as_text(raw))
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
    content = _plain(documents[0], text, iter(range(MAX_VALUES))) if documents else {}
    if not isinstance(content, dict):
        raise UserError("expected lines such as 'steps: 2000', with a space after the colon")
    return content


def as_text(raw: bytes) -> str:
    found = from_bytes(raw, cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False).best()
    if found is None:
        raise UserError("not a text file")
    return str(found)


def _as_typed(text: str) -> str:
    """Makes the spaces between values plain, and the quotes round them straight."""

    def spaces(match: re.Match[str]) -> str:
        return re.sub(r"\s", " ", match[0].replace("\t", "  ")) if match["space"] else match[0]

    text = PASTED.sub(spaces, re.sub(r"\r\n?", "\n", text.translate(INVISIBLE)))
    return CURLY.sub(lambda match: "{}'{}'".format(match[1], match[2].replace("'", "''")), text)


def _check_depth(text: str) -> None:
    """Checks the nesting on YAML's flat stream of events, before any code recurses into it."""
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise UserError(TOO_DEEP)


def _plain(node: yaml.Node, text: str, budget: Iterator[int], depth: int = 0) -> Any:
    """Aliases and merge keys are written out, within limits, as they can multiply without end."""
    if next(budget, None) is None:
        raise UserError(f"its aliases expand past the limit of {MAX_VALUES:,} values")
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if depth >= MAX_DEPTH:
        raise UserError(TOO_DEEP)
    if isinstance(node, yaml.SequenceNode):
        if node.flow_style and node.value and all(item.id == "scalar" for item in node.value):
            typed = text[node.start_mark.index : node.end_mark.index]
            with naming(f"line {node.start_mark.line + 1}"):
                check_commas(re.sub(r"#.*", "", typed.partition("[")[2]).removesuffix("]"))
        return [_plain(item, text, budget, depth + 1) for item in node.value]
    mapping: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for pair in node.value:
        key, value = (_plain(part, text, budget, depth + 1) for part in pair)
        line = pair[0].start_mark.line + 1
        if not isinstance(key, str):
            raise UserError(f"the key on line {line} is {quoted(key)}, not a name")
        if key in mapping:
            raise UserError(f"duplicate key {quoted(key)} on line {line}")
        if key != "<<":
            mapping[key] = value
            continue
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise UserError(f"<< on line {line} merges mappings, not {quoted(source)}")
            merged = source | merged
    own = {normal_key(key) for key in mapping}
    return {key: value for key, value in merged.items() if normal_key(key) not in own} | mapping
