"""A file's lines as material for training: their symbols, and which of them are held out."""

import hashlib
import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from statistics import median
from typing import Any

from signal_task.errors import UserError, quoted
from signal_task.tasks.files.readers import Lines

MAX_SYMBOLS_A_LINE = 2000
KEPT_CHARACTERS = 5000  # of the lines that a run stores, if it is asked to

Groups = dict[tuple[int, int], list[str]]  # prompts, by their length and their lines' rough size


def symbols_of(text: str, words: bool) -> Sequence[str]:
    return text.split() if words else text


class Corpus:
    def __init__(self, lines: Lines, words: bool) -> None:
        self.words = words
        self.answers: dict[str, str] = {}
        # A line that is repeated counts each time.
        self.prompts: dict[int, list[str]] = defaultdict(list)
        self.sizes: Counter[tuple[int, int]] = Counter()  # lines, by their prompt's and answer's
        for number, prompt, answer in zip(lines.numbers, lines.prompts, lines.answers, strict=True):
            if not prompt:
                raise UserError(f"line {number} has no prompt")
            if words:
                prompt, answer = " ".join(prompt.split()), " ".join(answer.split())
            length, written = len(symbols_of(prompt, words)), len(symbols_of(answer, words))
            if length + written > MAX_SYMBOLS_A_LINE:
                raise UserError(
                    f"line {number} has over the limit of {MAX_SYMBOLS_A_LINE:,} symbols"
                )
            if (earlier := self.answers.setdefault(prompt, answer)) != answer:
                raise UserError(
                    f"line {number} answers {quoted(prompt)} with {quoted(answer)}, and an earlier "
                    f"line with {quoted(earlier)}"
                )
            self.prompts[length].append(prompt)
            self.sizes[length, written] += 1
        # The order is a shuffle that depends on the prompts alone, and not on the seed.
        self.shuffled = sorted(self.answers, key=_digest)

    @cached_property
    def content(self) -> dict[str, Any]:
        """What a run needs of the file once it is trained, and what it knows the file by."""
        texts = [*self.answers, *self.answers.values()]
        in_order = [prompt for prompts in self.prompts.values() for prompt in prompts]
        return {
            "symbols": sorted(set(symbols_of((" " if self.words else "").join(texts), self.words))),
            "lengths": sorted(self.prompts),
            "longest_answer": max(written for _, written in self.sizes),
            "checksum": hashlib.sha256(json.dumps([texts, in_order]).encode()).hexdigest(),
            # Format 2 knows a file by this alone, which other lines can share.
            "digest": _digest(" ".join(texts) + "\0".join(in_order)).hex(),
        }

    @cached_property
    def usual(self) -> dict[str, int]:
        """The commonest length, the most symbols of a line that is not counted as long, and the
        longest answer among such lines."""
        line = int(2 * median(map(sum, self.sizes.elements()))) + 8
        return {
            "length": max(self.prompts, key=lambda length: (len(self.prompts[length]), length)),
            "line": line,
            "answer": max(written for n, written in self.sizes if n + written <= line),
        }

    def size(self, text: str) -> int:
        return len(symbols_of(text, self.words))

    def groups(self, prompts: Iterable[str], usual_line: int) -> Groups:
        """Lines share a batch if their prompts have one length. A long line shares it only with
        others that are about as long, as all rows are padded to the longest."""
        found: Groups = {}
        for prompt in prompts:
            length = self.size(prompt)
            times = (length + self.size(self.answers[prompt])) / usual_line
            found.setdefault((length, max(0, math.ceil(math.log2(times)))), []).append(prompt)
        return dict(sorted(found.items()))


class Split:
    """No prompt is on both sides, and each length keeps one prompt or more to train on."""

    def __init__(self, corpus: Corpus, share: float, usual_line: int) -> None:
        self.corpus, self.usual_line = corpus, usual_line
        kept = {min(prompts) for prompts in corpus.prompts.values()}
        spare = (prompt for prompt in corpus.shuffled if prompt not in kept)
        held = list(islice(spare, max(1, round(share * len(corpus.shuffled))))) if share else []
        if share and not held:
            raise UserError("the data file has too few lines to hold any out; give --holdout 0")
        self.held_out = frozenset(held)
        self.scored = held or corpus.shuffled

    @cached_property
    def training(self) -> Groups:
        every = (prompt for prompts in self.corpus.prompts.values() for prompt in prompts)
        return self.corpus.groups((x for x in every if x not in self.held_out), self.usual_line)

    def lines_to_keep(self, most: int) -> dict[str, str]:
        """Lines of the commonest length, and held-out ones if the run has any."""
        kept: dict[str, str] = {}
        size, corpus = 0, self.corpus
        for prompt in (x for x in self.scored if corpus.size(x) == corpus.usual["length"]):
            if len(kept) == most or size > KEPT_CHARACTERS:
                break
            kept[prompt] = corpus.answers[prompt]
            size += len(prompt + kept[prompt])
        return kept


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()


corpus_of = lru_cache(2)(Corpus)
split_of = lru_cache(2)(Split)
