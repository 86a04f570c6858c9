"""A file's lines as material for training: their symbols, and which of them are held out."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from signal_task.errors import UserError, quoted
from signal_task.tasks.data_files import Lines

MAX_SYMBOLS_A_LINE = 2000
KEPT_LINES, KEPT_CHARACTERS = 100, 5000  # of the examples that a run stores

ByLength = dict[int, list[str]]  # prompts


def symbols_of(text: str, words: bool) -> Sequence[str]:
    return text.split() if words else text


class Corpus:
    def __init__(self, lines: Lines, words: bool) -> None:
        self.words = words
        self.answers: dict[str, str] = {}
        self.prompts: ByLength = defaultdict(list)  # A line that is repeated counts each time.
        self.longest_answer = 0
        for number, prompt, answer in zip(lines.numbers, lines.prompts, lines.answers, strict=True):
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
            self.longest_answer = max(self.longest_answer, written)
        # The order is a shuffle that depends on the prompts alone, and not on the seed.
        self.shuffled = sorted(self.answers, key=_digest)

    def summary(self) -> dict[str, Any]:
        """All that a run needs of the file, once it is trained."""
        text = " ".join([*self.answers, *self.answers.values()])
        symbols = text.split() if self.words else "".join([*self.answers, *self.answers.values()])
        commonest = max(self.prompts, key=lambda length: (len(self.prompts[length]), length))
        examples, size = {}, 0
        for prompt in (x for x in self.shuffled if self.length(x) == commonest):
            examples[prompt], size = self.answers[prompt], size + len(prompt + self.answers[prompt])
            if len(examples) == KEPT_LINES or size > KEPT_CHARACTERS:
                break
        in_order = "\0".join(prompt for prompts in self.prompts.values() for prompt in prompts)
        return {
            "symbols": sorted(set(symbols)),
            "lengths": sorted(self.prompts),
            "longest_answer": self.longest_answer,
            "digest": _digest(text + in_order).hex(),
            "examples": examples,
        }

    def length(self, prompt: str) -> int:
        return len(symbols_of(prompt, self.words))

    def by_length(self, prompts: Iterable[str]) -> ByLength:
        found: ByLength = {}
        for prompt in prompts:
            found.setdefault(self.length(prompt), []).append(prompt)
        return found


class Split:
    """No prompt is on both sides, and each length keeps one prompt or more to train on."""

    def __init__(self, corpus: Corpus, share: float) -> None:
        self.answers = corpus.answers
        kept = {min(prompts) for prompts in corpus.prompts.values()}
        spare = (prompt for prompt in corpus.shuffled if prompt not in kept)
        held = list(islice(spare, max(1, round(share * len(corpus.shuffled))))) if share else []
        if share and not held:
            raise UserError("the data file has too few lines to hold any out; give --holdout 0")
        self.held_out = frozenset(held)
        self.training: ByLength = {
            length: [prompt for prompt in prompts if prompt not in self.held_out]
            for length, prompts in sorted(corpus.prompts.items())
        }
        self.scored = held or corpus.shuffled
        self.scored_by_length = corpus.by_length(self.scored)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()


@lru_cache(2)
def corpus_of(lines: Lines, words: bool) -> tuple[Corpus, dict[str, Any]]:
    corpus = Corpus(lines, words)
    return corpus, corpus.summary()


split_of = lru_cache(2)(Split)
