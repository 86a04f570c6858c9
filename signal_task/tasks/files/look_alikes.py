"""Finds symbols of a data file that look the same to a reader, and differ to a model."""

import unicodedata
from collections.abc import Iterator

from signal_task.tasks.files.readers import Lines


def look_alikes(lines: Lines, words: bool) -> list[str]:
    """A sentence for the first case of each kind. The file itself is left as it is, since the
    difference may be what its task is about."""
    entries = zip(lines.numbers, lines.prompts, lines.answers, strict=True)
    every = ((number, f"{prompt}={answer}") for number, prompt, answer in entries)
    texts = {number: text for number, text in every if not text.isascii()}
    characters = sorted({x for text in texts.values() for x in text if not x.isascii()})
    kinds = _unseen(texts, characters, words), _spelled_twice(texts, characters)
    return [sentence for kind in kinds if (sentence := next(kind, None))]


def _unseen(texts: dict[int, str], characters: list[str], words: bool) -> Iterator[str]:
    """Any kind of space parts two words, and so is no symbol among words."""
    for character in characters:
        category = unicodedata.category(character)
        if category == "Cf" or (category == "Zs" and not words):
            yield (
                f"line {_first_line(texts, character)} has a {unicodedata.name(character).lower()} "
                f"({_codes(character)}), which cannot be seen and counts like any other character"
            )


def _spelled_twice(texts: dict[int, str], characters: list[str]) -> Iterator[str]:
    for character in characters:
        for other in (unicodedata.normalize(form, character) for form in ("NFD", "NFC")):
            if other != character and (line := _first_line(texts, other)):
                first = _first_line(texts, character)
                yield (
                    f"line {line} spells {character} as {_codes(other)}, and line {first} as "
                    f"{_codes(character)}; to the model they differ"
                )


def _first_line(texts: dict[int, str], part: str) -> int | None:
    return next((number for number, text in texts.items() if part in text), None)


def _codes(text: str) -> str:
    return " ".join(f"U+{ord(x):04X}" for x in text)
