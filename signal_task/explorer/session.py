"""Answers the page's questions with the real models, as plain JSON values."""

import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from signal_task.checkpoints import Checkpoint, read_checkpoint
from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.errors import UserError, quoted
from signal_task.explorer import export
from signal_task.explorer.bench import CHOICES, Bench, earlier_runs, preset
from signal_task.explorer.claims import about_mixer, drawbacks_with
from signal_task.explorer.mistakes import Search
from signal_task.explorer.teaching import invitation, key_of, lesson_of
from signal_task.explorer.timeline import MAX_POSITIONS, Timeline, distinct_names
from signal_task.explorer.twins import twin_of
from signal_task.explorer.working import FAINT, FIRST_LOOK
from signal_task.registry import built_in
from signal_task.runs.folders import CHECKPOINT
from signal_task.shares import Progress, silent
from signal_task.tasks import Ids
from signal_task.tasks.rules.layout import Layout
from signal_task.views.captions import describe, question


class Session:
    """Hold `turn` during each call but `wrong`: taps are hooks on a shared model."""

    def __init__(
        self, checkpoints: list[Checkpoint], benches: Sequence[Bench] = (), live: bool = True
    ) -> None:
        """A card for each checkpoint, or else an empty one for each bench. Unless it is `live`,
        the page is written to a file, which may be passed on."""
        self.live = live
        self.benches, self.id, self.turn = benches, uuid.uuid4().hex, threading.RLock()
        self.cards = [Timeline(f"Run {n}", preset(), None) for n in range(1, len(benches) + 1)]
        if checkpoints:
            names = distinct_names([checkpoint.path for checkpoint in checkpoints])
            self.cards = list(map(Timeline.of, names, checkpoints))
        tasks = [card.task for card in self.cards]
        rules = [task.rule_as_data() for task in tasks if isinstance(task, Layout)]
        kinds = {(task.name, tuple(task.symbols), task.signals) for task in tasks}
        if len(kinds) > 1 or rules[:1] != rules[-1:]:
            raise UserError("the checkpoints cannot share inputs: their tasks or letters differ")
        self.task, self.rng = tasks[0], stream(0, "example", 1)
        self.longest = self.task.answer_kind.length(MAX_POSITIONS)
        self.most = f"{self.task.signals + self.longest} {self.task.answer_kind.unit}"
        self.too_long = f"the page shows at most {self.most}"
        self.length = min(self.longest, *(task.source.typical_length for task in tasks))
        if self.length < self.task.answer_kind.shortest:
            raise UserError(
                f"the page shows at most {MAX_POSITIONS} tokens of an input and its answer "
                "together, and those of this run are longer"
            )
        examples = [self.task.format(self._drawn()) for _ in range(2)]
        self.lesson = lesson_of(self.task, examples, public=not live)
        self.search: Search | None = None

    def first_inputs(self, typed: list[str]) -> list[str]:
        """An input that no model can read is refused now."""
        drawn = 5 if not self.live and export.fallback(self.cards) else 0
        # The lesson's other buttons follow from its first input.
        first = next((self.task.parse(text) for _, text in self.readable_tries()), self._drawn())
        tokens = [*map(self.task.parse, typed)] or [first, *(self._drawn() for _ in range(drawn))]
        return [*map(self._readable, tokens)]

    def readable_tries(self) -> Iterator[tuple[str, str]]:
        """Gives the lesson's inputs that these models can read: each one's label, and its text as
        the page writes it."""
        for label, text in self.lesson.tries.items():
            with suppress(UserError):
                yield label, self._readable(self.task.parse(text))

    def boot(self, inputs: list[str], progress: Progress = silent) -> dict[str, Any]:
        """All that the page needs to start. Without a server, it is all that the page gets."""
        task, tokens = self.task, [*map(self.task.parse, inputs)]
        live = self.live
        fallback = None if live else export.fallback(self.cards)
        tries = dict(self.readable_tries())
        if fallback:
            tokens += [
                task.parse(text) for text in dict.fromkeys(tries.values()) if text not in inputs
            ]
        boot: dict[str, Any] = {
            "backend": "server" if live else "stored" if fallback else "local",
            "editable": not fallback,
            "fallback": fallback,
            "lesson": asdict(self.lesson) | {"tries": list(tries.items())},
            "twin": twin_of(task, inputs),
            "typing": task.typing.described(),
            "positions": MAX_POSITIONS,
            "takesEmpty": self._takes_empty(),
            "faint": FAINT,
            "firstLook": FIRST_LOOK,
            "reorders": task.source.reorders,
            "length": self.length,
            "longest": self.longest,
            "invitation": invitation(task, self.most),
            "tooLong": self.too_long,
            "key": key_of(task),
            "question": question(task),
            "symbols": list(task.symbols),
            "joint": task.answer_kind.joint,
            "signals": task.signals,
            "outputs": task.answer_kind.queries or None,
            "counts": task.answer_kind.counts,
            "task": task.name,
            "classes": task.class_names and list(task.class_names),
            "choices": CHOICES if self.benches else None,
        }
        if self.benches:
            boot["advice"] = {
                name: {"does": about_mixer(name), "drawbacks": drawbacks_with(name)}
                for name in CHOICES["mixer"]
            }
        if not live:
            boot |= (
                export.stored(self.cards, tokens, progress)
                if fallback
                else export.runnable(self.cards, progress)
            )
        return boot | {"results": [*map(self._named, tokens)], "state": self.state(progress)}

    def state(self, progress: Progress = silent) -> dict[str, Any]:
        runs: list[dict[str, Any] | None] = [None] * len(self.cards)
        for i, (bench, card) in enumerate(zip(self.benches, self.cards, strict=False)):
            busy = bench.busy  # asked once, or the run could end between the two uses
            if card.folder and not card.last:
                ended = not busy and (card.folder / CHECKPOINT).exists()
                card.refresh(read_checkpoint(card.folder) if ended else None)
            runs[i] = bench.summary(busy, card.last.step if card.last else None)
        search = self.search
        return {
            "server": self.id,
            "earlier": [
                {"run": x.name, "about": describe(c).partition(", ")[2]}
                for x, c in self._earlier().items()
            ],
            "models": [
                c.summary(progress) | {"run": run} for c, run in zip(self.cards, runs, strict=True)
            ],
            "search": search and {"name": search.name, "share": search.done / search.total},
        }

    def train(self, index: int, settings: dict[str, Any]) -> None:
        config, folder = self._bench(index).start(settings)
        self.cards[index] = Timeline(folder.as_posix(), config, folder)

    def open(self, index: int, name: str) -> None:
        """Shows an earlier run on that card."""
        bench = self._bench(index)
        if not (found := [folder for folder in self._earlier() if folder.name == name]):
            raise UserError(f"there is no earlier run {quoted(name)} to open")
        checkpoint = read_checkpoint(found[0])
        bench.open(checkpoint.config, found[0])
        self.cards[index] = Timeline.of(found[0].as_posix(), checkpoint)

    def resume(self, index: int) -> None:
        config, folder = self._bench(index).resume()
        self.cards[index] = Timeline(folder.as_posix(), config, folder)

    def stop(self, index: int) -> None:
        self._bench(index).stop()

    def run(self, text: str, step: int | None = None) -> dict[str, Any]:
        return self._reply(self.task.parse(text), step)

    def random(self, step: int | None = None) -> dict[str, Any]:
        return self._reply(self._drawn(), step)

    def wrong(self, index: int, step: int | None = None, like: str | None = None) -> dict[str, Any]:
        """An input that model `index` gets wrong, of the length of `like` or else of training.
        Other questions are answered meanwhile."""
        with self.turn:
            card = self.cards[index]
            if not (checkpoint := card.at(step)):
                raise UserError("there is no model yet; press Train")
            tokens = self._drawn() if like is None else self.task.parse(like)
            self._readable(tokens)
            if problem := card.problem(tokens):
                raise UserError(problem)
            self.cancel()
            length = self.task.answer_kind.input_length(len(tokens))
            self.search = search = Search(card.name, checkpoint, length, self.rng.spawn(1)[0])
        try:
            found = search.run()
        finally:
            with self.turn:
                self.search = None if self.search is search else self.search
        with self.turn:
            return {"message": found} if isinstance(found, str) else self._reply(found, step)

    def cancel(self) -> None:
        if search := self.search:
            search.cancelled = True

    def _bench(self, index: int) -> Bench:
        if not self.benches:
            raise UserError("this page shows checkpoints; start explore without --ckpt to train")
        return self.benches[index]

    def _earlier(self) -> dict[Path, Config]:
        found = earlier_runs(self.benches[0].savepath) if self.benches else {}
        return {
            x: config for x, config in found.items() if all(x != b.folder for b in self.benches)
        }

    def _drawn(self) -> Ids:
        return self.task.source.examples(self.rng, 1, self.length, public=not self.live)[0]

    def _reply(self, tokens: Ids, step: int | None) -> dict[str, Any]:
        reply = self._results(tokens, step)
        shown = [card.at(step) for card in self.cards]
        found = [x and card.mechanism(x.step) for card, x in zip(self.cards, shown, strict=True)]
        roles = [x and card.roles(x.step) for card, x in zip(self.cards, shown, strict=True)]
        names = [card.name for card in self.cards]
        return reply | {"mechanisms": found, "roles": roles, "names": names}

    def _results(self, tokens: Ids, step: int | None) -> dict[str, Any]:
        self._readable(tokens)
        return self._named(tokens) | {"models": [card.result(tokens, step) for card in self.cards]}

    def _readable(self, tokens: Ids) -> str:
        """The input's text. It is refused if it is too long, or if no model can read it."""
        if self.task.answer_kind.input_length(len(tokens)) > self.longest:
            raise UserError(self.too_long)
        problems = [card.problem(tokens) for card in self.cards if card.paths]
        if problems and all(problems):
            raise UserError(problems[0])
        return self.task.format(tokens)

    def _takes_empty(self) -> bool:
        """An empty text may stand for an input, such as a blank tape."""
        kind = self.task.answer_kind
        with suppress(UserError):
            return kind.input_length(len(self.task.parse(""))) >= kind.shortest
        return False

    def _named(self, tokens: Ids) -> dict[str, Any]:
        task, text = self.task, self.task.format(tokens)
        parts = task.typing.tiles(text) if built_in(task) else [[task.symbols[x] for x in tokens]]
        tiles = [tile for part in parts for tile in (task.typing.separator, *part)]
        return {"input": text, "symbols": tiles[1:]}
