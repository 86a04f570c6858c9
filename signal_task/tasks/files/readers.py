"""Reading prompts and answers from a file. Everything stays text, so `007` stays `007`."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from signal_task.errors import UserError, quoted
from signal_task.system.files import decoded, read_bytes

MAX_BYTES = 200_000_000
MAX_LINE = 20_000  # characters of a prompt and its answer
COLUMNS = ("prompt", "answer")
HEADER_WITHIN = 20  # lines, as a spreadsheet may have a title above its table

QUOTED = re.compile(r'"((?:[^"]|"")*)"')
Entry = tuple[int, str, str]  # the number of a line, its prompt and its answer


@dataclass(frozen=True, eq=False)
class Lines:
    """Three lists of one length, in the order of the file."""

    quoted: bool  # whether the format shows where each prompt begins and ends
    numbers: list[int] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    padded: dict[int, str] = field(default_factory=dict)  # by line: prompts with outer spaces


def read_lines(path: Path) -> Lines:
    if path.suffix.lower() not in READERS:
        raise UserError(f"the name of a data file ends in one of {', '.join(READERS)}")
    return _parsed(read_bytes(path, MAX_BYTES), path.suffix.lower())


@lru_cache(2)  # One run makes its task several times.
def _parsed(raw: bytes, suffix: str) -> Lines:
    # Files that were joined have a byte-order mark at the start of each.
    text = io.StringIO(re.sub("(?<=[\r\n])\ufeff|\x1a\\Z", "", decoded(raw)), newline=None)
    found = Lines(quoted=suffix == ".jsonl")
    for number, written, answer in READERS[suffix](text):
        prompt, answer = written.strip(" \t"), answer.strip(" \t")
        if prompt != written:
            found.padded[number] = written
        if not answer:
            raise UserError(f"line {number} has no answer")
        if len(prompt) + len(answer) > MAX_LINE:
            raise UserError(f"line {number} is longer than the limit of {MAX_LINE:,} characters")
        found.numbers.append(number)
        found.prompts.append(prompt)
        found.answers.append(answer)
    if not found.numbers:
        raise UserError("the file is empty: it has no line with a prompt and an answer")
    return found


def _equations(text: io.StringIO) -> Iterator[Entry]:
    for number, line in enumerate(text, 1):
        prompt, equals, answer = line.removesuffix("\n").partition("=")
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
    limit = csv.field_size_limit(MAX_BYTES)  # A column that we ignore may hold anything.
    try:
        above, delimiter, header = _header(text)
        lines = list(text)
        rows = _tab_rows(lines, above) if delimiter == "\t" else _csv_rows(lines, above, delimiter)
        prompt, answer = map(header.index, COLUMNS)
        named = max(i for i, name in enumerate(header) if name) + 1
        for number, cells in rows:
            names = _names(cells)
            if names[:named] == header[:named] or not any(names):  # Joined files repeat a header.
                continue
            if set(COLUMNS) <= set(names):
                raise UserError(f"line {number} is a second header, with other columns")
            # A stray delimiter pushes the last cell out, and that does not show if it is empty.
            shifted = len(cells) > len(header) and header[named - 1] not in COLUMNS
            if len(cells) < named or any(names[named:]) or shifted:
                raise UserError(
                    f"line {number} has {len(cells)} cells, and the header has {named}; "
                    f"put {delimiter!r} between cells, and quote a cell that holds one"
                )
            yield number, cells[prompt], cells[answer]
    finally:
        csv.field_size_limit(limit)


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _header(text: io.StringIO) -> tuple[int, str, list[str]]:
    """Finds the line that names both columns: the lines above it, its delimiter and its names.
    That line is left to be read again, as it shows whether all cells are quoted."""
    for number in range(1, HEADER_WITHIN + 1):
        start, line = text.tell(), text.readline()
        for delimiter in ",\t;|":
            names = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            if all(names.count(column) == 1 for column in COLUMNS):
                text.seek(start)
                return number - 1, delimiter, names
    raise UserError("line 1 must be a header, with one column named prompt and one named answer")


def _csv_rows(lines: list[str], above: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader, done = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 0
    try:
        for cells in reader:
            own = lines[done : reader.line_num]
            if len(own) > 1 and all(line.count(delimiter) == len(cells) - 1 for line in own):
                raise UserError(
                    f"line {above + done + 1} opens a quote that swallows the next lines, though "
                    'each could be a row; write a " inside a quoted cell as ""'
                )
            if own[0].startswith(" ") and not own[0].lstrip().startswith('"'):
                cells[0] = own[0].partition(delimiter)[0].rstrip("\n")  # The reader skips these.
            yield above + done + 1, cells
            done = reader.line_num
    except csv.Error as error:
        raise UserError(f"line {above + done + 1} is not valid CSV: {error}") from None


def _tab_rows(lines: list[str], above: int) -> Iterator[tuple[int, list[str]]]:
    """A line is a row. Spreadsheets quote some cells, and other programs never do. A cell in
    quotes is taken for a spreadsheet's only if the whole file could be one."""
    rows = [line.removesuffix("\n").split("\t") for line in lines]
    starts = [cell.strip() for row in rows for cell in row if cell.lstrip().startswith('"')]
    spreadsheet, quotes_all = all(map(QUOTED.fullmatch, starts)), '"' in lines[0]
    for number, row in enumerate(rows, above + 1):
        for i, cell in enumerate(row):
            if match := QUOTED.fullmatch(cell.strip()):
                if not (spreadsheet and (quotes_all or re.search('[",;]', match[1]))):
                    raise UserError(
                        f"line {number} has {quoted(cell)}, and it is not clear whether those "
                        "quotes are part of the text; a .csv or .jsonl file leaves no doubt"
                    )
                row[i] = match[1].replace('""', '"')
        yield number, row


def _objects(text: io.StringIO) -> Iterator[Entry]:
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=tuple)
    for number, line in enumerate(text, 1):
        if not line.strip():
            continue
        try:
            pairs = decoder.decode(line)
        except (ValueError, RecursionError):
            pairs = None
        if not isinstance(pairs, tuple):
            raise UserError(f"line {number} is not one JSON object: {quoted(line.strip())}")
        prompt, answer = (_value(number, pairs, key) for key in COLUMNS)
        yield number, prompt, answer


def _value(number: int, pairs: tuple[tuple[str, object], ...], key: str) -> str:
    values = [json.dumps(x) if isinstance(x, bool) else x for name, x in pairs if name == key]
    if len(values) != 1 or not isinstance(values[0], str):
        raise UserError(f'line {number} needs "{key}" once, as a string, a number, true or false')
    return values[0]


READERS = {".txt": _equations, ".csv": _table, ".tsv": _table, ".jsonl": _objects}
