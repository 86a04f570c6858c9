"""Reading prompts and answers from a file. Everything stays text, so `007` stays `007`."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from signal_task.config.files import INVISIBLE, naming
from signal_task.errors import UserError, quoted

MAX_BYTES = 200_000_000
MAX_LINE = 20_000  # characters of a prompt and its answer
COLUMNS = ("prompt", "answer")
HEADER_WITHIN = 20  # lines, as a spreadsheet may have a title above its table

Entry = tuple[int, str, str]  # the number of a line, its prompt and its answer


@dataclass(frozen=True, eq=False)
class Lines:
    """Three lists of one length, in the order of the file."""

    numbers: list[int] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)


def read_lines(path: Path) -> Lines:
    with naming(path):
        if path.suffix.lower() not in READERS:
            raise UserError(f"the name of a data file ends in one of {', '.join(READERS)}")
        try:
            if path.stat().st_size > MAX_BYTES:
                raise UserError(f"larger than the limit of {MAX_BYTES:,} bytes")
            raw = path.read_bytes()
        except OSError as error:
            raise UserError(str(error.strerror)) from None
        return _parsed(raw, path.suffix.lower())


@lru_cache(2)  # One run makes its task several times.
def _parsed(raw: bytes, suffix: str) -> Lines:
    found, text = Lines(), io.StringIO(_decoded(raw).translate(INVISIBLE), newline=None)
    for number, prompt, answer in READERS[suffix](text):
        prompt, answer = prompt.strip(), answer.strip()
        if not (prompt and answer):
            raise UserError(f"line {number} has no {'answer' if prompt else 'prompt'}")
        if len(prompt) + len(answer) > MAX_LINE:
            raise UserError(f"line {number} is longer than the limit of {MAX_LINE:,} characters")
        found.numbers.append(number)
        found.prompts.append(prompt)
        found.answers.append(answer)
    if not found.numbers:
        raise UserError("the file is empty: it has no line with a prompt and an answer")
    return found


def _decoded(raw: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32. A guess at any other encoding could change the data in silence."""
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = 1 + raw.count(b"\n", 0, error.start)
        raise UserError(f"line {line} is not Unicode text; save the file as UTF-8") from None


def _equations(text: io.StringIO) -> Iterator[Entry]:
    for number, line in enumerate(text, 1):
        prompt, equals, answer = line.partition("=")
        if "=" in answer:
            raise UserError(
                f"line {number} has more than one =, so it is not clear where its prompt ends; "
                "a .csv or .jsonl file can hold such text"
            )
        if equals:
            yield number, prompt, answer
        elif line.strip():
            raise UserError(
                f"line {number} has no = between a prompt and an answer: {quoted(line.strip())}"
            )


def _table(text: io.StringIO) -> Iterator[Entry]:
    if not text.getvalue().strip():
        return
    above, delimiter, header = _header(text)
    prompt, answer = map(header.index, COLUMNS)
    reader, number = (
        csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True),
        above,
    )
    try:
        for cells in reader:
            if "".join(cells).strip():
                if len(cells) <= max(prompt, answer) or "".join(cells[len(header) :]).strip():
                    raise UserError(
                        f"line {number + 1} has {len(cells)} of the header's {len(header)} cells; "
                        f"put {delimiter!r} between cells, and quote a cell that holds one"
                    )
                yield number + 1, cells[prompt], cells[answer]
            number = above + reader.line_num
    except csv.Error as error:
        raise UserError(f"line {number + 1} is not valid CSV: {error}") from None


def _header(text: io.StringIO) -> tuple[int, str, list[str]]:
    """Reads up to the line that names both columns. Gives its number, delimiter and names."""
    for number in range(1, HEADER_WITHIN + 1):
        line = text.readline()[:MAX_LINE]
        for delimiter in ",\t;|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            if all(names.count(column) == 1 for column in COLUMNS):
                return number, delimiter, names
    raise UserError("line 1 must be a header, with one column named prompt and one named answer")


def _objects(text: io.StringIO) -> Iterator[Entry]:
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    for number, line in enumerate(text, 1):
        if not line.strip():
            continue
        try:
            entry = decoder.decode(line)
        except (ValueError, RecursionError):
            raise UserError(
                f"line {number} is not one JSON object: {quoted(line.strip())}"
            ) from None
        for key in COLUMNS:
            if not (isinstance(entry, dict) and isinstance(entry.get(key), str)):
                raise UserError(f'line {number} needs "{key}", as a string or a number')
        yield number, entry["prompt"], entry["answer"]


READERS = {".txt": _equations, ".csv": _table, ".tsv": _table, ".jsonl": _objects}
