"""Checks a certificate: that one trained attention layer follows a rule, at every length.

    python checker.py model.npz

This file needs only numpy, and takes nothing in the certificate on trust. It follows the theorem:

1. A rule lays each input out as a text. A few keys at fixed offsets decide each next token, so
   there are only finitely many *cases*.
2. Each step of the model maps a range of values to a range, with room for rounding.
3. Each head prefers one offset. All other keys together weigh little, and less in a longer text.
4. So a bound on each case covers all long texts. The short ones are bounded one by one. By
   induction on the tokens, the model then writes the rule's text.

The exit status is 0 if both claims hold, 1 if one is not shown, and 2 for a bad file.
"""

import hashlib
import io
import json
import math
import os
import sys
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

if __name__ == "__main__":  # Threads that share a small product stall beside a busy process.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

Array = np.ndarray
Weights = dict[str, Array]
Id = tuple[Any, ...]  # a number on each axis, or None; an offset is the key's id less the query's
Text = tuple[list[int], Sequence[Id]]  # the prompt's tokens and the answer's, and their ids
Line = tuple[tuple[int, ...], int, int, bool]  # a tape, the head's place, the state, and if shifted

FORMAT = 1
MAX_BYTES, MAX_CASES, MAX_WIDTH, MAX_SCORES, MAX_WORK = 2**25, 2_100_000, 4096, 2**24, 10**12
SPEED, EPSILON = 16, 1e-5  # the factor on the stored exponents; what a norm adds to the variance
NO_KEY = -1

# The relative error of one operation. Both values also cover our own arithmetic, which is in
# float64, and the products of errors in a sum of up to MAX_WIDTH terms.
EXACT, FLOAT32 = 2.0**-40, 1.01 * 2.0**-24
EXP_ULPS, LOG_ULPS, SQRT_ULPS, LONGEST_ROW = 32, 2, 2, 2**20
RESCALINGS = 12  # of one key's weight, by a kernel that reads the keys in blocks of 64 or more
LARGEST, TINY = 2.0**40, 2.0**-60  # Nothing smaller overflows, and underflow loses no more.
CROWD = 32  # keys; a sum of more is bounded by its small terms, and not by its many roundings
BUDGETS = 12_000, 150_000  # of short inputs; if more are listed, the rivals weigh less in the rest
AMPLE = 0.5  # a lead that is not worth tightening
CLAIMS = {
    EXACT: "in exact arithmetic, it writes the rule's tokens for every input, of any length",
    FLOAT32: f"in float32 on a CPU, it writes them in every row of up to {LONGEST_ROW:,} tokens",
}


def need(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def whole(values: Any, shape: tuple[int, ...], low: int, high: int) -> Any:
    """The same values, if they are whole numbers from `low` to `high` in that shape."""
    found = np.array(values, object)
    fits = found.shape == shape and all(type(x) is int and low <= x <= high for x in found.flat)
    need(fits, f"a value or a table must hold whole numbers from {low} to {high}, shaped {shape}")
    return values


def names(values: Any) -> list[str]:
    """The names as they are safe to print."""
    need(type(values) is list and {*map(type, values)} == {str}, "names must be a list of texts")
    return [x if x.isprintable() and x.strip() and len(x) < 40 else repr(x[:40]) for x in values]


# 1. The rules


class Rule:
    """A case is the query's token, the token in each slot, and the right next token."""

    about: list[str]  # the rule in words
    tokens: list[str]
    slots: list[Id]  # an offset for each key that can stand there
    choices: int  # for each column of an input
    shortest, sharing, most_cases = 1, 1, 0  # `sharing` is the most keys that have one id

    def cases(self) -> Iterator[tuple[int, ...]]:
        raise NotImplementedError

    def prompt_size(self, length: int) -> int:
        raise NotImplementedError

    def text(self, columns: Sequence[int]) -> Text:
        raise NotImplementedError

    def count(self, length: int) -> int:
        return int(self.choices**length)

    def texts(self, length: int, needed: int) -> Iterator[Text]:
        """One for each input. A text with no end may stop after the tokens that are needed."""
        return map(self.text, product(range(self.choices), repeat=length))

    def offsets(self, reach: int) -> list[Id]:
        """What each of a head's exponents stands for."""
        steps = range(-reach, reach + 1)
        axes = len(self.slots[0])
        return list(product([*steps, None] if axes == 2 else steps, repeat=axes))

    def is_far(self, offset: Id, reach: int) -> bool:
        """Whether any number of keys can stand there."""
        return reach in offset or -reach in offset

    def offsets_of(self, query: Id, key: Id, reach: int) -> list[Id]:
        """The key takes the highest exponent among these."""
        steps = (None if None in (q, k) else k - q for q, k in zip(query, key, strict=True))
        return [tuple(x and max(-reach, min(x, reach)) for x in steps)]


class Machine(Rule):
    """Each input has the ids 1, 2, …, `=` has 0, and the written tokens have 1, 2, … again."""

    def __init__(self, rule: dict[str, Any]) -> None:
        alphabets, states = [names(x) for x in rule["alphabets"]], names(rule["states"])
        outputs, self.choices = names(rule["outputs"]), math.prod(map(len, alphabets))
        self.most_cases = len(states) * self.choices * (self.choices + 1)
        need(0 < len(alphabets) <= 10 and self.most_cases <= MAX_CASES, "the table is too large")
        shape, self.finishes = (len(states), self.choices), rule["finish"] is not None
        self.next_state = whole(rule["next_state"], shape, 0, len(states) - 1)
        output = whole(rule["output"], shape, 0, len(outputs) - 1)
        finish = names(rule["finish"]) if self.finishes else []
        need(len(finish) == len(states) * self.finishes, "finish needs an output for each state")
        self.shortest = 0 if self.finishes and rule["answers_empty"] else 1
        self.slots = [(1,)] * len(alphabets) + [(0,)] * (len(alphabets) + 1)
        self.sharing, self.tokens, symbols, self.end = len(alphabets) + 1, [], [], []
        for alphabet in alphabets:
            symbols.append(range(len(self.tokens), len(self.tokens) + len(alphabet)))
            self.tokens += alphabet + ["end"] * self.finishes
            self.end.append(len(self.tokens) - 1)
        self.columns = [*product(*symbols), *[tuple(self.end)] * self.finishes]

        steps = [(q, x, output[q][x], self.next_state[q][x]) for q, x in np.ndindex(shape)]
        # If a column and its output do not show the next state, the state is written too.
        hidden = len({step[1:3] for step in steps}) < len({step[1:] for step in steps})
        pairs = [(said, to * hidden) for _, _, said, to in steps]
        numbers = {pair: len(self.tokens) + i for i, pair in enumerate(sorted(set(pairs)))}
        self.tokens += [f">{outputs[said]}" + f"/{states[to]}" * hidden for said, to in numbers]
        self.written = np.reshape([numbers[pair] for pair in pairs], shape).tolist()
        lasts = list(dict.fromkeys(rule["finish"] or []))
        for row, last in zip(self.written, rule["finish"] or [], strict=False):
            row.append(len(self.tokens) + lasts.index(last))
        self.tokens += [f">{finish[rule['finish'].index(last)]}" for last in lasts] + ["="]
        read = [" ".join(column) for column in product(*alphabets)]
        self.about = [
            f"a state machine, from {states[0]}, on inputs of length {self.shortest} or more",
            *(f"{states[q]}, {read[x]} -> {states[to]}, {outputs[o]}" for q, x, o, to in steps),
            *(f"{state}, end -> {last}" for state, last in zip(states, finish, strict=False)),
        ]

    def cases(self) -> Iterator[tuple[int, ...]]:
        equals, nothing = len(self.tokens) - 1, [NO_KEY] * len(self.end)
        for x in range(self.choices):
            yield equals, *self.columns[x], *nothing, equals, self.written[0][x]
        for state, before in np.ndindex(len(self.written), self.choices):
            query, now = self.written[state][before], self.next_state[state][before]
            for x, column in enumerate(self.columns):
                yield query, *column, *self.columns[before], query, self.written[now][x]

    def prompt_size(self, length: int) -> int:
        return len(self.end) * (length + self.finishes) + 1

    def text(self, columns: Sequence[int]) -> Text:
        state, answer = 0, []
        for x in columns:
            answer.append(self.written[state][x])
            state = self.next_state[state][x]
        if self.finishes:
            columns, answer = [*columns, self.choices], [*answer, self.written[state][-1]]
        prompt = [self.columns[x][i] for i in range(len(self.end)) for x in columns]
        ids = [(i + 1,) for i in range(len(columns))]
        return [*prompt, len(self.tokens) - 1, *answer], [*ids * len(self.end), (0,), *ids]


class Addition(Rule):
    """Both numbers get a leading zero. A digit's id is its significance, and + and = have 0."""

    def __init__(self, rule: dict[str, Any]) -> None:
        self.base = base = whole(rule["base"], (), 2, 10)
        self.about, self.choices = [f"addition in base {base}"], base**2
        self.tokens, self.sharing = [*map(str, range(base)), "+", "="], 3
        self.slots = [(1,), (1,), (0,), (0,), (0,)]

    def cases(self) -> Iterator[tuple[int, ...]]:
        base, plus, equals = self.base, self.base, self.base + 1
        for a, b in np.ndindex(base, base):
            yield equals, a, b, NO_KEY, plus, equals, (a + b) % base
            for x, y, carry in np.ndindex(base, base, 2):
                carried, query = divmod(x + y + carry, base)
                yield query, a, b, x, y, query, (a + b + carried) % base

    def prompt_size(self, length: int) -> int:
        return 2 * length + 4

    def text(self, columns: Sequence[int]) -> Text:
        base, width = self.base, len(columns) + 1
        a, b = [0, *(x // base for x in columns)], [0, *(x % base for x in columns)]
        total = sum((a[~i] + b[~i]) * base**i for i in range(width))
        answer = [total // base**i % base for i in range(width)]
        ids = [(i,) for i in range(width + 1)]
        return [*a, base, *b, base + 1, *answer], [*ids[::-1] * 2, *ids[1:]]


class Multiplication(Rule):
    """Row j of a grid is base * row (j - 1) + a * b_j. A cell is base * its carry + its digit."""

    def __init__(self, rule: dict[str, Any]) -> None:
        self.base = base = whole(rule["base"], (), 2, 10)
        self.about, self.choices = [f"long multiplication in base {base}"], base**2
        kinds = [*map(str, range(base)), "a", "b"]
        self.tokens = [f"{kind}{digit}" for kind in kinds for digit in range(base)] + ["x", "|"]
        self.a, self.b, self.times, self.mark = map(self.tokens.index, ["a0", "b0", "x", "|"])
        self.slots = [(-1, 0), (None, 1), (0, None)]

    def cases(self) -> Iterator[tuple[int, ...]]:
        """A cell that gets a carry of at most b is below base * (b + 1), so no carry passes b.
        Row j is below base^(n + j), so a row's last cell has no carry, and a 0 above it."""
        base = self.base
        for digit, b in np.ndindex(base, base):
            yield self.mark, self.mark, self.a + digit, self.b + b, digit * b
            yield digit, 0, self.times, self.b + b, self.mark
            for query, above in product(range(base * (b + 1)), range(base**2)):
                cell = query // base + above % base + digit * b
                yield query, above, self.a + digit, self.b + b, cell

    def prompt_size(self, length: int) -> int:
        return 5 * length + 3

    def text(self, columns: Sequence[int]) -> Text:
        base, n = self.base, len(columns)
        a, b = [x // base for x in columns[::-1]] + [0] * n, [x % base for x in columns]
        row = [0] * 2 * n
        text = [*(self.a + x for x in a), self.times, *(self.b + x for x in b), self.mark, *row]
        for factor in b:
            above, row = [0, *row], [0]
            for column in range(2 * n):
                row.append(row[-1] // base + above[column] % base + a[column] * factor)
            row = row[1:]
            text += [self.mark, *row]
        ids: list[Id] = [*product([None], range(1, 2 * n + 2)), *product(range(1, n + 1), [None])]
        return text, [*ids, *product(range(n + 1), range(2 * n + 1))]


class Grid(Rule):
    """The input is row 0. Each row starts with |, and two more | stand right of each row that is
    read. A neighbour outside the grid counts as the first value."""

    NEIGHBOURS = ([0, -1], [-1, -1], [-1, 0], [-1, 1])

    def __init__(self, rule: dict[str, Any]) -> None:
        values, self.reads = names(rule["values"]), [*map(self.NEIGHBOURS.index, rule["reads"])]
        need(len(values) <= 16 and len(self.reads) <= 4, "the table is too large")
        self.choices = self.edge = len(values)
        cells = whole(rule["cells"], (self.edge ** len(self.reads),), 0, self.edge - 1)
        self.table = dict(zip(np.ndindex(*[self.edge] * len(self.reads)), cells, strict=True))
        self.tokens, self.slots = [*values, "|"], [(-1, 0), (-1, 1), (-1, 2)]
        self.about = [f"a grid in which a cell reads the offsets {rule['reads']}"] + [
            f"{' '.join(values[x] for x in near)} -> {values[y]}" for near, y in self.table.items()
        ]

    def cell(self, *near: int) -> int:
        inside = tuple(near[i] % self.edge for i in self.reads)
        return self.edge if near[2] == self.edge else self.table[inside]

    def cases(self) -> Iterator[tuple[int, ...]]:
        edge, anything = self.edge, range(self.edge + 1)
        for left, above in product(anything, anything):
            # The query stands under `left`, and was itself written from `left` and `above`.
            queries = {self.cell(*far, left, above) for far in product(anything, anything)}
            for query, right in product(queries, anything if above < edge else [edge]):
                if (left, above) != (edge, edge):
                    yield query, left, above, right, self.cell(query, left, above, right)

    def prompt_size(self, length: int) -> int:
        return 3 * length + 2

    def text(self, columns: Sequence[int]) -> Text:
        n, row = len(columns), [self.edge, *columns]
        text, grid = row + [self.edge] * 2 * n, list(product(range(n + 1), repeat=2))
        for _ in range(n):
            above, row = [*row, self.edge], [self.edge]
            for column in range(n):
                row.append(self.cell(row[-1], *above[column : column + 3]))
            text += row
        return text, [*grid[: n + 1], *product(range(n), [n + 1, n + 2]), *grid[n + 1 :]]


class Turing(Rule):
    """A line is [, the tape and ], and an id is a line and a column. After the head has left the
    tape on the left, the line is shifted and its cells are marked. Under a halted head is `.`."""

    def __init__(self, rule: dict[str, Any]) -> None:
        symbols, states = names(rule["symbols"]), names(rule["states"])
        self.choices, self.most_cases = len(symbols), 4 * len(states) * len(symbols) ** 4
        need(self.most_cases <= MAX_CASES and len(states) <= 600, "the table is too large")
        rows, self.table = rule["transitions"], {}
        need([*map(len, rows)] == [len(symbols)] * len(states), "the table needs a row a state")
        self.about = [f"a Turing machine, from {states[0]}, with the blank {symbols[0]}"]
        if (accept := rule["accept"]) is not None:
            whole(accept, (len(accept),), 0, len(states) - 1)
            need(all(x is None for q in accept for x in rows[q]), "an accepting state must halt")
            accepting = " or ".join(states[q] for q in accept) or "no state"
            self.about.append(f"it accepts if it halts in {accepting}, and rejects at other halts")
        for state, symbol in np.ndindex(len(states), len(symbols)):
            self.table[state, symbol], does = rows[state][symbol], "halt"
            if rows[state][symbol] is not None:
                write, move, to = rows[state][symbol]
                written = symbols[whole(write, (), 0, len(symbols) - 1)]
                following = states[whole(to, (), 0, len(states) - 1)]
                does = f"{written}, {'SRL'[whole(move, (), -1, 1)]}, {following}"
            self.about.append(f"{states[state]}, {symbols[symbol]} -> {does}")
        heads = [f"{state}:{symbol}" for state in states for symbol in symbols]
        marked = [f"{name}*" for name in symbols + heads[:: len(symbols)]]
        self.tokens = [*symbols, *heads, *marked, "[", "]", "."]
        self.marked = len(symbols + heads)
        self.open, self.close, self.end = range(len(self.tokens) - 3, len(self.tokens))
        self.slots = [(-1, 0), (-1, 1), (-1, 2)]

    def written(self, line: Line) -> list[int]:
        tape, head, state, shifted = line
        cells = [self.marked + x for x in tape] if shifted else list(tape)
        cells[head] += self.choices + state if shifted else (state + 1) * self.choices
        return [self.open, *cells, self.close]

    def step(self, line: Line) -> tuple[Line | None, list[int]]:
        """The next line, unless the machine has halted, and what the model must write."""
        tape, head, state, _ = line
        if self.table[state, tape[head]] is None:
            return None, [self.open, *tape[:head], self.end]
        write, move, state = self.table[state, tape[head]]
        tape, head = (*tape[:head], write, *tape[head + 1 :]), head + move
        if head < 0:
            line = (0, *tape), 0, state, True
        else:
            line = (*tape, 0) if head == len(tape) else tape, head, state, False
        return line, self.written(line)

    def short_lines(self) -> Iterator[Line]:
        """A case follows from four adjacent tokens of the line above, and from whether the head is
        on the first cell. If the head is not among the four, only its kind of move matters."""
        kinds = {does and does[1]: head for head, does in self.table.items()}
        after_leaving = {does[2] for does in self.table.values() if does and does[1] < 0}
        for size in range(5):
            for cells in product(range(self.choices), repeat=size):
                for state, symbol in self.table if size < 4 else kinds.values():
                    yield (0, symbol, *cells), 1, state, False
                    for head in range(size + 1):
                        yield (*cells[:head], symbol, *cells[head:]), head, state, False
                yield from (((0, *cells), 0, state, True) for state in after_leaving)

    def cases(self) -> Iterator[tuple[int, ...]]:
        found: set[tuple[int, ...]] = set()
        for line in self.short_lines():
            above, (goes_on, below) = self.written(line) + [self.close] * 3, self.step(line)
            after = below[1:] + [self.open] * bool(goes_on)
            found.update(zip(below, above, above[1:], above[2:], after, strict=False))
        return iter(found)

    def prompt_size(self, length: int) -> int:
        return length + 3

    def count(self, length: int) -> int:
        return length * super().count(length)

    def texts(self, length: int, needed: int) -> Iterator[Text]:
        for head, *tape in product(range(length), *[range(self.choices)] * length):
            line: Any = tuple(tape), head, 0, False
            lines = [self.written(line)]
            while line and sum(map(len, lines)) < needed:
                line, tokens = self.step(line)
                lines.append(tokens)
            ids = [
                (i, j, x == self.close) for i, row in enumerate(lines) for j, x in enumerate(row)
            ]
            yield [x for row in lines for x in row], ids

    def offsets(self, reach: int) -> list[Id]:
        return list(product([-2, -1, 0], range(-reach, reach + 1)))

    def is_far(self, offset: Id, reach: int) -> bool:
        return bool(offset[0] == -2 or abs(offset[1]) == reach)

    def offsets_of(self, query: Id, key: Id, reach: int) -> list[Id]:
        """The ] of the line above also stands for the columns after its own, where no key is."""
        line, column = max(key[0] - query[0], -2), max(-reach, min(key[1] - query[1], reach))
        return [(line, x) for x in range(column, 1 + (reach if line == -1 and key[2] else column))]


RULES = {kind.__name__.lower(): kind for kind in (Machine, Addition, Multiplication, Grid, Turing)}


# 2. Ranges, and the layers that act on one position


@dataclass(frozen=True)
class Range:
    """The vectors mid + sum(t_i * moves_i) + e, with each |t_i| <= 1 and |e| <= rad."""

    mid: Array  # (batch, width)
    rad: Array  # (batch, width)
    moves: Array  # (batch, moves, width)

    @classmethod
    def box(cls, mid: Array, rad: Array) -> "Range":
        return cls(mid, rad, np.zeros((len(mid), 0, mid.shape[1])))

    @cached_property
    def radius(self) -> Array:
        return self.rad + abs(self.moves).sum(1) if self.moves.size else self.rad

    @cached_property
    def size(self) -> Array:
        """It bounds each value. Where float32 might overflow it is NaN, which spoils any claim."""
        size = abs(self.mid) + self.radius
        size[size > LARGEST] = np.nan
        return size

    def as_moves(self) -> "Range":
        """The same set. A matrix maps moves exactly, whereas it widens a box."""
        new = self.rad[:, :, None] * np.eye(self.rad.shape[1])
        return Range(self.mid, 0 * self.rad, np.concatenate([self.moves, new], 1))


class Model:
    """Each result holds the exact values, and all that operations of relative error u can give."""

    def __init__(self, weights: Weights, shape: dict[str, Any], u: float) -> None:
        self.weights = {
            name.removeprefix("encoder.").removeprefix("layers.0."): weight.astype(np.float64)
            for name, weight in weights.items()
        }
        self.heads, self.reach, self.u = shape["heads"], shape["reach"], u

    def embed(self, tokens: Array) -> Range:
        vectors = self.weights["embed.weight"][tokens]
        return Range.box(vectors, 0 * vectors)

    def linear(self, name: str, x: Range) -> Range:
        """A sum of n terms, in any order, is within n * u * (the sum of their sizes)."""
        weight = self.weights[f"{name}.weight"].T
        bias = self.weights.get(f"{name}.bias", np.zeros(1))
        error = (len(weight) + 1) * self.u
        rad = (x.rad + error * x.size) @ abs(weight) + (error * abs(bias) + TINY)
        return Range(x.mid @ weight + bias, rad, x.moves @ weight)

    def add(self, x: Range, update: Range) -> Range:
        """The update was computed from x, so its first moves are those of x."""
        moves = update.moves.copy()
        moves[:, : x.moves.shape[1]] += x.moves
        rad = x.rad + update.rad + self.u * (x.size + update.size) + TINY
        return Range(x.mid + update.mid, rad, moves)

    def relu(self, x: Range) -> Range:
        """On the range, relu(x) - slope * x lies between 0 and twice `half`."""
        above, below = np.maximum(x.radius + x.mid, 0), np.maximum(x.radius - x.mid, 0)
        slope = above / (above + below)
        half = slope * below / 2
        rad = slope * x.rad + half + EXACT * (above + below) + TINY
        return Range(slope * x.mid + half, rad, slope[:, None] * x.moves)

    def norm(self, name: str, x: Range) -> Range:
        """The computed mean and standard deviation are each within `error` of the true ones."""
        if f"{name}.weight" not in self.weights:
            return x
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        mean, width = partial(np.mean, axis=-1, keepdims=True), len(gain)
        error = (width + 4) * self.u * x.size.max(1, keepdims=True)
        x = Range(x.mid - mean(x.mid), x.rad + mean(x.rad) + error, x.moves - mean(x.moves))
        # The deviation changes by the part of a move along the middle, and little by the rest.
        middle = np.sqrt(mean(x.mid**2)) + TINY
        along = mean(abs(x.mid) * x.rad) + abs(x.moves @ x.mid[:, :, None]).sum(1) / width
        least = np.maximum(middle - along / middle - error - 2 * TINY, 0)
        most = np.sqrt((middle + along / middle) ** 2 + mean(x.radius**2)) + error
        high, low = (1 / np.sqrt(deviation**2 + EPSILON) for deviation in (least, most))
        scale = (high + low) / 2 * gain
        doubt = ((high - low) / 2 + (2 * SQRT_ULPS + 6) * self.u * high) * abs(gain)
        rad = x.rad * abs(scale) + x.size * doubt + (self.u * abs(bias) + TINY)
        return Range(x.mid * scale + bias, rad, x.moves * scale[:, None])

    def logits(self, queries: Array, heads: Range, detail: int) -> Range:
        """A model has only those norms for which it has weights. A `detail` of 0 keeps to boxes,
        1 uses moves for the last map, and 2 for all. Each is tighter, and slower."""
        kept = Range.as_moves if detail == 2 else lambda x: x
        update = self.linear("attention.final_fc_layer", kept(heads))
        x = kept(self.norm("attention_norm", self.add(self.embed(queries), update)))
        if "widen.weight" in self.weights:
            inner = self.relu(self.linear("widen", self.norm("before_feed_forward", x)))
            x = self.norm("feed_forward_norm", self.add(x, self.linear("narrow", inner)))
        x = self.norm("last_norm", x)
        return self.linear("decoder.classify", x.as_moves() if detail else x)


# 3. Attention


class Attention:
    """A key's score is q.k / sqrt(size) + exponent * log(keys in sight)."""

    def __init__(self, model: Model, rule: Rule) -> None:
        self.rule, self.reach, self.u = rule, model.reach, model.u
        x = model.norm("before_attention", model.embed(np.arange(len(rule.tokens))))
        q, k, v = (model.linear(f"attention.{name}", x) for name in ("query", "key", "value"))
        size = x.mid.shape[1] // model.heads

        def split(values: Array) -> Array:
            return values.reshape(len(values), model.heads, size)

        def dot(queries: Array, keys: Array) -> Array:  # (query's token, key's token, heads)
            return np.einsum("qhs,khs->qkh", split(queries), split(keys)) / math.sqrt(size)

        self.offsets = rule.offsets(self.reach)
        self.exponents = SPEED * model.weights["scheme.table"].T  # (offsets, heads)
        self.scores, self.values = dot(q.mid, k.mid), split(v.mid)
        self.best_scores = self.scores.max(1)
        self.value_rad, self.value_size = split(v.rad).max(0), split(v.size).max(0)  # (heads, size)
        # (tokens, heads): the error in the log of any key's weight. It comes from the dot product,
        # from the log, the product, the sum and the subtraction of the highest score, and from exp.
        rounding = dot(q.rad + (size + 8) * self.u * q.size, k.size) + dot(q.size, k.rad)
        highest = abs(self.scores).max(1) + abs(self.exponents).max(0) * math.log(LONGEST_ROW)
        self.doubt = rounding.max(1) + (2 * LOG_ULPS + 5) * self.u * highest
        self.doubt += RESCALINGS * (2 * EXP_ULPS + 1) * self.u
        # Each head wants the offset, among the slots', for which it has the highest exponent.
        slots = np.array([self.offsets.index(offset) for offset in rule.slots])
        self.wanted = slots[self.exponents[slots].argmax(0)]  # (heads,)
        self.reads = slots[:, None] == self.wanted  # (slots, heads)

    def mix(self, queries: Array, keys: Array, bias: Array, terms: int) -> tuple[Array, Array]:
        """The middle and radius (batch, heads, size) of the output from these keys (batch, keys).
        `terms` is how many roundings a sum over keys may have."""
        scores = self.scores[queries[:, None], keys] + bias  # (batch, keys, heads)
        weights = np.exp(scores - scores.max(1, keepdims=True))[..., None]
        shares, values = weights / weights.sum(1, keepdims=True), self.values[keys]
        mid = (shares * values).sum(1)
        spread = (shares * abs(values - mid[:, None])).sum(1)
        shifted = np.expm1(2 * self.doubt[queries, :, None]) * spread
        return mid, shifted + self.value_rad + (2 * terms + 8) * self.u * self.value_size + TINY

    def in_text(self, ids: Sequence[Id], texts: Array) -> Range:
        """For the last query of short texts that share their ids. Every key is known."""
        offsets = [self.rule.offsets_of(ids[-1], key, self.reach) for key in ids]
        exponents = [self.exponents[[*map(self.offsets.index, some)]].max(0) for some in offsets]
        bias = np.array(exponents) * math.log(len(ids))
        mid, rad = self.mix(texts[:, 0], texts[:, 1:-1], bias, len(ids))
        return Range.box(mid.reshape(len(texts), -1), rad.reshape(len(texts), -1))

    def rivals(self, fewest: int) -> Array:
        """(heads,): the most that all other keys weigh, against a wanted key of the same content,
        with `fewest` keys in sight or more. Of m keys, a near offset has few and the far ones m."""
        heads = np.arange(len(self.wanted))
        far = np.array([self.rule.is_far(offset, self.reach) for offset in self.offsets])
        gaps = self.exponents[self.wanted, heads] - self.exponents  # (offsets, heads)
        gaps -= EXACT * (1 + abs(gaps))
        gaps[self.wanted, heads] = np.inf
        powers = np.vstack([-gaps[~far], 1 - gaps[far].min(0)])
        weights = np.where(powers <= 0, float(fewest) ** powers, np.inf)  # or it grows without end
        total = self.rule.sharing * weights[:-1].sum(0) + weights[-1] + TINY
        return np.where(far[self.wanted], np.inf, total)

    def in_case(self, fewest: int, cases: Array) -> Range:
        """The wanted keys are known. Every other key is a rival, and may be any token."""
        queries, keys = cases[:, 0], cases[:, 1:-1]
        hidden = np.where(self.reads & (keys != NO_KEY)[..., None], 0, -np.inf)
        mid, rad = self.mix(queries, keys, hidden, CROWD)
        own = np.logaddexp.reduce(self.scores[queries[:, None], keys] + hidden, 1)
        content = np.exp(self.best_scores[queries] - own + 2 * self.doubt[queries])[..., None]
        farthest = np.maximum(self.values.max(0) - mid, mid - self.values.min(0)) + self.value_rad
        rad += np.minimum(content * self.rivals(fewest)[:, None], 1) * farthest
        if self.u > EXACT:  # To add a term is never wrong by more than that term.
            rad += 6 * content * self.rivals(max(fewest, CROWD))[:, None] * self.value_size
        return Range.box(mid.reshape(len(cases), -1), rad.reshape(len(cases), -1))


# 4. The claim


def leads(model: Model, attend: Callable[[Array], Range], cases: Array, detail: int) -> Array:
    """(cases,): the least by which the right token's logit leads every other."""
    logits, right = model.logits(cases[:, 0], attend(cases), detail), cases[:, -1]
    each = np.arange(len(cases))
    moves = abs(logits.moves - logits.moves[each, :, right][:, :, None]).sum(1)
    rad = logits.rad + EXACT * logits.size
    lead = (logits.mid - rad)[each, right, None] - (logits.mid + rad) - moves
    lead[each, right] = np.inf
    return np.nan_to_num(lead.min(1), nan=-np.inf, neginf=-np.inf)


def worst(model: Model, attend: Callable[[Array], Range], cases: Array) -> tuple[float, Array]:
    """The least lead, and its case. Where boxes show too little, finer ranges are tried."""
    batches = np.array_split(cases, 1 + len(cases) // 256)
    found = np.concatenate([leads(model, attend, batch, 0) for batch in batches])
    doubtful = found.argsort()[: (found < AMPLE).sum()]
    for some in np.array_split(doubtful, 1 + len(doubtful) // 8):
        for detail in (1, 2):
            if (found[some] < AMPLE).any():
                found[some] = np.maximum(found[some], leads(model, attend, cases[some], detail))
        if (found[some] <= 0).any():
            return found[some].min(), cases[some[found[some].argmin()]]
    return found.min(), cases[found.argmin()]


def short_texts(rule: Rule, length: int) -> dict[tuple[Id, ...], list[tuple[int, ...]]]:
    """Every query with fewer keys in sight than a prompt of that length has, as a case in which
    all keys are known. They are grouped by their ids."""
    groups, fewest = defaultdict(list), rule.prompt_size(length)
    for shorter in range(rule.shortest, length):
        for text, ids in rule.texts(shorter, fewest):
            for keys in range(rule.prompt_size(shorter), min(fewest, len(text))):
                groups[tuple(ids[:keys])].append((text[keys - 1], *text[: keys + 1]))
    return groups


def check_claim(model: Model, rule: Rule, cases: Array) -> tuple[float, str]:
    """A margin, which is positive only if the claim holds, and what it rests on or what fails."""
    attention, cases = Attention(model, rule), cases.copy()
    cases[:, 1:-1][:, ~attention.reads.any(1)] = NO_KEY  # Keys that no head wants are rivals.
    cases = np.unique(cases, axis=0)
    for budget in BUDGETS:
        length = next(n for n in range(1, 31) if n == 30 or rule.count(n) > budget)
        fewest = rule.prompt_size(length)
        margin, case = worst(model, partial(attention.in_case, fewest), cases)
        if margin > 0:
            break
    else:
        slots = zip(case[1:-1], rule.slots, strict=True)
        keys = ", ".join(f"{rule.tokens[x]} at offset {at}" for x, at in slots if x != NO_KEY)
        return margin, f"{rule.tokens[case[-1]]} must follow {rule.tokens[case[0]]}, with {keys}"
    groups = short_texts(rule, length)
    for ids, texts in groups.items():
        lead, text = worst(model, partial(attention.in_text, ids), np.array(texts))
        if (margin := min(margin, lead)) <= 0:
            shown = " ".join(rule.tokens[x] for x in text[1:-1])
            return margin, f"{rule.tokens[text[-1]]} must follow {shown}"
    listed = sum(map(len, groups.values()))
    return margin, f"{len(cases):,} cases from {fewest} keys on, and {listed:,} shorter texts"


# The file


def weight_shapes(shape: dict[str, Any], rule: Rule) -> dict[str, tuple[int, ...]]:
    hidden, heads = whole([shape["hidden"], shape["heads"]], (2,), 1, 256)
    inner, reach = whole(shape["inner"], (), 0, MAX_WIDTH), whole(shape["reach"], (), 1, 32)
    tokens, layer = len(rule.tokens), "encoder.layers.0."
    need(hidden % heads == 0 and heads * tokens**2 <= MAX_SCORES, "the shape is past a limit")
    need(set(rule.slots) <= set(rule.offsets(reach)), "the reach is too short for the rule")
    norms = {"post": ["attention_norm"], "pre": ["before_attention"], "none": []}[shape["norm"]]
    parts: dict[str, tuple[int, ...]] = {"attention.final_fc_layer": (hidden, hidden)}
    if inner:
        parts |= {"widen": (inner, hidden), "narrow": (hidden, inner)}
        norms += [name.replace("attention", "feed_forward") for name in norms]
    parts = {layer + name: x for name, x in (parts | dict.fromkeys(norms, (hidden,))).items()}
    parts["decoder.classify"] = tokens, hidden
    if shape["norm"] == "pre":
        parts["encoder.last_norm"] = (hidden,)
    return {
        "encoder.embed.weight": (tokens, hidden),
        "encoder.scheme.table": (heads, len(rule.offsets(reach))),
        **{f"{layer}attention.{x}.weight": (hidden, hidden) for x in ("query", "key", "value")},
        **{f"{name}.weight": size for name, size in parts.items()},
        **{f"{name}.bias": size[:1] for name, size in parts.items()},
    }


def read(path: str) -> tuple[Weights, dict[str, Any], Rule]:
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    need(len(content) <= MAX_BYTES, f"it has over {MAX_BYTES:,} bytes")
    archive, arrays = zipfile.ZipFile(io.BytesIO(content)), {}
    parts = archive.infolist()
    need(len(parts) < 32 and sum(x.file_size for x in parts) <= MAX_BYTES, "it holds too much")
    for part in parts:
        need(part.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "unknown packing")
        data = io.BytesIO(archive.open(part).read(part.file_size))
        # This function refuses pickles.
        arrays[part.filename.removesuffix(".npy")] = np.lib.format.read_array(data)
    need(len(arrays) == len(parts), "two arrays have one name")
    about = json.loads(arrays.pop("about").item())
    need(about["format"] == FORMAT, f"this checker reads format {FORMAT} only")
    rule = RULES[about["rule"]["kind"]](about["rule"])
    shapes = {name: weight.shape for name, weight in arrays.items()}
    need(shapes == weight_shapes(about["model"], rule), "the weights do not fit the shape and rule")
    for weight in arrays.values():
        need(weight.dtype == "<f4", "the weights must be float32")
        need((abs(weight) <= LARGEST).all(), "a weight is NaN, infinite or huge")
    need(rule.most_cases * sum(x.size for x in arrays.values()) <= MAX_WORK, "it is too much work")
    return arrays, about["model"], rule


def sha256(weights: Weights) -> str:
    parts = (name.encode() + b"\0" + weights[name].tobytes() for name in sorted(weights))
    return hashlib.sha256(b"".join(parts)).hexdigest()


@np.errstate(all="ignore")  # NaN and infinity are expected, and claim nothing.
def check(weights: Weights, shape: dict[str, Any], rule: Rule) -> dict[float, tuple[float, str]]:
    """The ranges for float32 hold the exact values too, so that claim is tried first."""
    cases = np.fromiter(rule.cases(), np.dtype((np.int16, len(rule.slots) + 2)))
    rounded = check_claim(Model(weights, shape, FLOAT32), rule, cases)
    exact = rounded if rounded[0] > 0 else check_claim(Model(weights, shape, EXACT), rule, cases)
    return {EXACT: exact, FLOAT32: rounded}


def main(arguments: Sequence[str]) -> int:
    if len(arguments) != 1 or arguments[0] in ("-h", "--help"):
        print("usage: python checker.py CERTIFICATE.npz", file=sys.stderr)
        return 2
    try:
        weights, shape, rule = read(arguments[0])
    except Exception as error:  # A stranger's file can fail in any way, and none is a claim.
        cause = f"{error} is missing or unknown" if type(error) is KeyError else str(error)
        cause = "".join(x if x.isprintable() else " " for x in cause[:200])
        print(f"error: cannot check {arguments[0]!r}: {cause}", file=sys.stderr)
        return 2
    more = [f"and {len(rule.about) - 61:,} more, in the file"] * (len(rule.about) > 61)
    print("rule:    " + "\n           ".join(rule.about[:61] + more))
    print(f"weights: SHA-256 {sha256(weights)}", flush=True)
    results = check(weights, shape, rule)
    for u, (margin, detail) in results.items():
        if margin > 0:
            shown = math.floor(margin * 1000) / 1000
            print(f"holds:   {CLAIMS[u]}\n{'':11}margin {shown}, in {detail}")
        else:
            print(f"NOT SHOWN: that {CLAIMS[u]}\n{'':11}the bounds fail where {detail}")
    return 0 if all(margin > 0 for margin, _ in results.values()) else 1


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(main(sys.argv[1:]))
