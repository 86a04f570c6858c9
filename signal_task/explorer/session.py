"""Answers the page's questions with the real models, as plain JSON values."""

import threading
import uuid
from collections.abc import Sequence
from typing import Any

from signal_task.checkpoints import Checkpoint, read_checkpoint
from signal_task.config.seeds import stream
from signal_task.errors import UserError
from signal_task.explorer.bench import CHOICES, Bench, preset
from signal_task.explorer.mistakes import Search
from signal_task.explorer.timeline import MAX_POSITIONS, Timeline, distinct_names
from signal_task.results import Progress, silent
from signal_task.runs.folders import CHECKPOINT
from signal_task.tasks import Ids
from signal_task.tasks.checks import draw
from signal_task.tasks.text import joint
from signal_task.views.captions import question

MAX_EXPORTED = 3_000_000  # numbers, of about 8 bytes each


class Session:
    """Hold `turn` during each call but `wrong`: taps are hooks on a shared model."""

    def __init__(self, checkpoints: list[Checkpoint], benches: Sequence[Bench] = ()) -> None:
        """A card for each checkpoint, or else an empty one for each bench."""
        self.benches, self.id, self.turn = benches, uuid.uuid4().hex, threading.RLock()
        self.cards = [Timeline(f"Run {n}", preset(), None) for n in range(1, len(benches) + 1)]
        if checkpoints:
            names = distinct_names([checkpoint.path for checkpoint in checkpoints])
            self.cards = list(map(Timeline.of, names, checkpoints))
        tasks = [card.task for card in self.cards]
        if len({(task.name, tuple(task.symbols), task.signals) for task in tasks}) > 1:
            raise UserError("the checkpoints cannot share inputs: their tasks or letters differ")
        self.task, self.rng = tasks[0], stream(0, "example", 1)
        self.length = min(
            self.task.answer_kind.length(MAX_POSITIONS), *(task.max_len for task in tasks)
        )
        self.search: Search | None = None

    def boot(self, inputs: list[str], live: bool, progress: Progress = silent) -> dict[str, Any]:
        """All that the page needs to start. Without a server, it is all that the page gets."""
        task, tokens = self.task, [self.task.parse(text) for text in inputs]
        tokens = tokens or [self._drawn() for _ in range(1 if live else 6)]
        boot = {
            "live": live,
            "question": question(task),
            "symbols": list(task.symbols),
            "joint": joint(task.symbols),
            "signals": task.signals,
            "outputs": task.answer_kind.queries or None,
            "counts": task.counts,
            "task": task.name,
            "classes": task.class_names and list(task.class_names),
            "choices": CHOICES if self.benches else None,
        }
        if live:
            shown = [{"input": task.format(row)} for row in tokens]
            for row in tokens:
                self._results(row, None)  # an input that no model can read is refused now
            return boot | {"results": shown, "state": self.state(progress)}
        return boot | self._exported(tokens, progress) | {"state": self.state(progress)}

    def state(self, progress: Progress = silent) -> dict[str, Any]:
        runs: list[dict[str, Any] | None] = [None] * len(self.cards)
        for i, (bench, card) in enumerate(zip(self.benches, self.cards, strict=False)):
            busy = bench.busy  # asked once, or the run could end between the two uses
            if card.folder and not card.last:
                ended = not busy and (card.folder / CHECKPOINT).exists()
                card.refresh(read_checkpoint(card.folder) if ended else None)
            runs[i] = bench.summary(busy)
        search = self.search
        return {
            "server": self.id,
            "models": [
                c.summary(progress) | {"run": run} for c, run in zip(self.cards, runs, strict=True)
            ],
            "search": search and {"name": search.name, "share": search.done / search.total},
        }

    def train(self, index: int, settings: object) -> None:
        config, folder = self._bench(index).start(settings)
        self.cards[index] = Timeline(folder.as_posix(), config, folder)

    def stop(self, index: int) -> None:
        self._bench(index).stop()

    def run(self, text: str, step: int | None = None) -> dict[str, Any]:
        return self._reply(self.task.parse(text), step)

    def random(self, step: int | None = None) -> dict[str, Any]:
        return self._reply(self._drawn(), step)

    def wrong(self, index: int, step: int | None = None) -> dict[str, Any]:
        """An input that model `index` gets wrong. Other questions are answered meanwhile."""
        with self.turn:
            if not (checkpoint := self.cards[index].at(step)):
                raise UserError("there is no model yet; press Train")
            self.cancel()
            self.search = search = Search(self.cards[index].name, checkpoint, self.rng.spawn(1)[0])
        try:
            found = search.run()
        finally:
            with self.turn:
                self.search = None if self.search is search else self.search
        with self.turn:
            return (
                {"message": found}
                if isinstance(found, str)
                else self._reply(self.task.answer_kind.inputs(found), step)
            )

    def cancel(self) -> None:
        if search := self.search:
            search.cancelled = True

    def _bench(self, index: int) -> Bench:
        if not self.benches:
            raise UserError("this page shows checkpoints; start explore without --ckpt to train")
        return self.benches[index]

    def _drawn(self) -> Ids:
        rows = draw(self.task, self.task.sample, self.rng, 1, self.length)
        return self.task.answer_kind.inputs(rows[0])

    def _reply(self, tokens: Ids, step: int | None) -> dict[str, Any]:
        reply = self._results(tokens, step)
        shown = [card.at(step) for card in self.cards]
        found = [x and card.mechanism(x.step) for card, x in zip(self.cards, shown, strict=True)]
        return reply | {"mechanisms": found}

    def _results(self, tokens: Ids, step: int | None) -> dict[str, Any]:
        kind = self.task.answer_kind
        if (length := kind.input_length(len(tokens))) > (most := kind.length(MAX_POSITIONS)):
            most, length = (self.task.signals + n for n in (most, length))
            raise UserError(f"the page shows at most {most} {self.task.unit}, not {length:,}")
        models = [card.result(tokens, step) for card in self.cards]
        errors = [result.get("error") for result in models if result]
        if errors and all(errors):
            raise UserError(errors[0])
        text = self.task.format(tokens)
        symbols = [self.task.symbols[x] for x in tokens] if joint(self.task.symbols) else list(text)
        return {"input": text, "symbols": symbols, "models": models}

    def _exported(self, inputs: list[Ids], progress: Progress) -> dict[str, Any]:
        size = sum(len(c.paths) * c.numbers(len(row)) for c in self.cards for row in inputs)
        if size > MAX_EXPORTED and max(map(len, inputs)) <= MAX_POSITIONS:
            snapshots = ", or one snapshot's file" * any(len(c.paths) > 1 for c in self.cards)
            raise UserError(
                f"the page would take about {size * 8 / 1e6:,.0f} MB, over the limit of "
                f"{MAX_EXPORTED * 8 / 1e6:.0f}; give fewer or shorter inputs{snapshots}"
            )
        results, frames = [self._results(row, None) for row in inputs], []
        for card in self.cards:
            by_step: dict[int, dict[str, Any]] = {}
            for step in card.paths:
                progress("running the snapshots", len(by_step) / len(card.paths))
                shown = [card.result(row, step) for row in inputs]
                by_step[step] = {"results": shown, "mechanism": card.mechanism(step)}
            frames.append(by_step)
        named = [{key: result[key] for key in ("input", "symbols")} for result in results]
        return {"results": named, "frames": frames}
