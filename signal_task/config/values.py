"""Values of settings and options, and lists of numbers, as people type them."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from signal_task.config.parts import is_option, name_of_part
from signal_task.config.settings import SETTINGS
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.registry import BY_SETTING

MAX_LENGTHS, LONGEST_SCORED = 1000, 100_000  # time can grow with the square of the length
YES, NO = ("true", "yes", "on", "y", "1"), ("false", "no", "off", "n", "0")
NOTHING = ("", "none", "null", "~")
PLAIN_NUMBERS = "write numbers as 1500 or 0.5"


def kind_of(name: str) -> Any:
    annotation = SETTINGS[name].type
    return (get_args(annotation) or [annotation])[0]


def normal_key(key: object) -> str:
    return str(key).strip().lstrip("-").replace("-", "_").lower()


def coerce_all(values: Mapping[Any, Any]) -> dict[str, Any]:
    """Settings under their proper names, also if spelled like flags, and with their proper types.
    An option may stand among them."""
    settings: dict[str, Any] = {}
    options: dict[str, Any] = {}
    for key, value in values.items():
        if (name := normal_key(key)) == "options":
            options |= coerce(name, value)
        elif name in settings:
            raise UserError(f"duplicate key {name}")
        elif name in SETTINGS:
            settings[name] = coerce(name, value)
        elif is_option(key):
            options[key] = value
        else:
            raise UserError(f"unknown setting {quoted(key)}{did_you_mean(name, SETTINGS)}")
    return settings | {"options": options} if options else settings


def coerce(name: str, value: object) -> Any:
    """The checked value of a setting, from that value or from any usual way to type it."""
    if name == "options":
        if not isinstance(value, Mapping) and value not in (None, ""):
            raise UserError(f"options maps names to values, such as {{n: 3}}; not {quoted(value)}")
        return dict(value) if isinstance(value, Mapping) else {}
    if name == "regex" and isinstance(value, str | None):  # Even "none" is an expression.
        return value or None
    setting, kind = SETTINGS[name], kind_of(name)
    allowed, bare = setting.metadata["allowed"], setting.metadata["bare"]
    if name == "mixer" and (names := re.findall(r"[^\s,]+", _listed(value))):
        return ",".join(name_of_part(name, each) for each in names)
    if isinstance(value, list | dict):
        raise UserError(f"{name} takes one value, not {quoted(value)}")
    if isinstance(value, type):  # a task or a scheme, given as its class
        value = getattr(value, "name", value)
    text = "" if value is None else str(value).strip()
    word = text.lower()
    if setting.default is None and word in NOTHING:
        return None
    if not text or "\0" in text:
        raise UserError(f"{name} needs a value")
    if kind is not str:
        return truth(name, text) if kind is bool else number(name, text, kind, *allowed)
    if bare and word in YES + NO + NOTHING:
        return bare if word in YES else setting.default
    if name in BY_SETTING:
        return name_of_part(name, text)
    if allowed and word not in allowed:
        hint = did_you_mean(word, allowed)
        raise UserError(f"{name} must be one of {', '.join(allowed)}, not {quoted(value)}{hint}")
    return word if allowed else str(value)


def _listed(value: object) -> str:
    each = value if isinstance(value, list | tuple) else [value or ""]
    return ",".join(str(getattr(x, "name", x) if isinstance(x, type) else x) for x in each)


def typed_option(name: str, value: object, default: object) -> Any:
    """An option takes the type of its default."""
    if isinstance(value, list | dict):
        raise UserError(f"{name} takes one value, not {quoted(value)}")
    if isinstance(default, bool):
        return truth(name, str(value).strip())
    if isinstance(default, str) or value == default:
        return str(value) if isinstance(default, str) else default
    return number(name, str(value).strip(), type(default), -(10**18), 10**18)


def truth(name: str, text: str) -> bool:
    if text.lower() not in YES + NO:
        raise UserError(f"{name} must be true or false, not {quoted(text)}")
    return text.lower() in YES


def number(name: str, text: str, kind: type, lowest: float, highest: float) -> Any:
    """Decimal text as an int or a float within bounds. `2e3` and `2000.0` are whole numbers."""
    if re.fullmatch(r"\d+(,\d+)+", text) or (
        kind is int and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", text)
    ):
        raise UserError(f"{name} {quoted(text)} is ambiguous: {PLAIN_NUMBERS}")
    try:
        value = int(text) if text.isdecimal() else float(text)
    except ValueError:
        value = math.nan
    if not lowest <= value <= highest or (kind is int and value != int(value)):
        what, form = ("a whole number", ",") if kind is int else ("a number", "g")
        raise UserError(
            f"{name} must be {what} from {lowest:{form}} to {highest:{form}}, not {quoted(text)}"
        )
    return kind(value)


def check_commas(items: str) -> None:
    """Refuses a list whose commas may be parts of numbers: `1,500, 2,500`, `1,500` or `0,05`."""
    pieces = [piece for piece in re.split(r",\s+|\s*;\s*|\s+", items.strip(", \r\n")) if piece]
    for piece in pieces:
        if re.fullmatch(r"\d[\d.]*(,\d+)+(\.\d+)?", piece) and (
            len(pieces) > 1 or re.search(r",0\d|^[1-9](,\d{3})+$", piece)
        ):
            raise UserError(
                f"{quoted(piece)} is ambiguous: {PLAIN_NUMBERS}, with a space after each comma "
                "of a list"
            )


def scored_lengths(items: Iterable[object]) -> list[int]:
    """Each is a length, a range such as 41-100, or every tenth of a range, as in 41-500:10."""
    lengths: set[int] = set()
    text = re.sub(r"\s*([-–:])\s*", r"\1", " ".join(map(str, items)))
    for word in text.replace(",", " ").split():
        span = re.fullmatch(r"(\d+)[-–](\d+)(?::(.*))?", word)
        parts = span.groups("1") if span else (word, word, "1")
        first, last, step = (number("a length", x, int, 1, LONGEST_SCORED) for x in parts)
        if first > last:
            raise UserError(f"the range {word} runs backwards")
        lengths.update(range(first, last + 1, step))
    if not 1 <= len(lengths) <= MAX_LENGTHS:
        raise UserError(f"give 1 to {MAX_LENGTHS:,} lengths, such as 10,20 or 41-100 or 41-500:10")
    return sorted(lengths)
