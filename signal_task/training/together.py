"""Many runs at once on one GPU. Each takes the same steps as under the Trainer, in a lane of its
own, and they take turns at handing the card their next step."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import torch
from torch import nn

from signal_task.config import Config
from signal_task.config.seeds import torch_seed
from signal_task.errors import DivergedError
from signal_task.runs.folders import CHECKPOINT
from signal_task.shares import Progress
from signal_task.tasks import Task, make_task
from signal_task.tasks.batches import TrainingBatches, data_key
from signal_task.training import replay
from signal_task.training.data import Pair, validation_batches
from signal_task.training.launch import borrowed_process, torch_defaults
from signal_task.training.logbook import Logbook
from signal_task.training.module import SignalModule
from signal_task.training.replay import Lane, Outputs, Replayed, assign
from signal_task.training.reproducibility import cpu_settings, exact_gpu
from signal_task.training.schedule import adamw, rate_share
from signal_task.training.step import step
from signal_task.training.tapes import Tapes

VALIDATED_TOKENS = 2**16  # in one batch
MOST_TOKENS = 50_000_000  # in all the batches of one run
Planned = tuple[Config, Path]  # a run, and its folder


@dataclass(frozen=True)
class Drawn:
    training: list[Pair]
    validation: list[Pair]

    @classmethod
    def of(cls, config: Config, task: Task) -> "Drawn":
        batches = TrainingBatches(config, task)
        training: list[Any] = [(*map(torch.from_numpy, batches[i]),) for i in range(config.steps)]
        return cls(training, validation_batches(config, task, VALIDATED_TOKENS))


class Slot:
    """One model, its batches and its graphs. It trains runs that differ only in their rate."""

    def __init__(self, config: Config, task: Task, drawn: Drawn, lane: Lane) -> None:
        self.module = SignalModule(config, task).to(device := lane.device)
        self.config, self.drawn, self.lane = config, drawn, lane
        model, weights = self.module.model, list(self.module.parameters())
        self.tapes = Tapes(config, task, model, drawn.training, may_pad=lane.can_capture)
        self.at = torch.zeros(1, dtype=torch.long, device=device)
        # A number would be frozen into the graph. Each device's AdamW has its own type for a rate.
        is_cuda = device.type == "cuda"
        self.rates = torch.zeros(
            config.steps, dtype=torch.float32 if is_cuda else torch.float64, device=device
        )
        self.rate = self.rates[0].clone()
        self.optimizer = adamw(config, weights, self.rate, capturable=is_cuda)
        for weight in weights:  # AdamW would make these in its first step.
            moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
            self.optimizer.state[weight] = {"step": torch.zeros((), device=device)} | moments
        learned = [x for each in self.optimizer.state.values() for x in each.values()]
        self.state = [*weights, *model.buffers(), *learned, self.at]
        self.first = [x.detach().clone() for x in self.state]
        self.steps = {
            x: Replayed(partial(self._step, x), self.state, lane) for x in self.tapes.tapes
        }

    def _step(self, shapes: Any) -> Outputs:
        model = self.module.model
        self.rate.copy_(self.rates.index_select(0, self.at)[0])
        self.optimizer.zero_grad()
        loss, accuracy = step(model, self.tapes.batch(shapes, self.at), self.module.task.classes)
        loss.backward()
        if self.config.clip:
            nn.utils.clip_grad_norm_(model.parameters(), self.config.clip)
        self.optimizer.step()
        self.at += 1
        return loss.detach(), accuracy

    def train(self, config: Config, folder: Path) -> Iterator[None]:
        """It yields after each step. The folder is written only at the end."""
        rates = [config.lr * rate_share(config, config.steps, i) for i in range(config.steps)]
        assign(
            [*self.state, self.rates],
            [*self.first, torch.tensor(rates, dtype=torch.float64).to(self.rates)],
        )
        self.module.lr, seed = config.lr, torch_seed(config.seed, "positions")
        book = Logbook(config, self.module, self.optimizer, self.drawn.validation)
        for i, shapes in enumerate(self.tapes.shapes):
            self.lane.chance.manual_seed(seed + i)
            book.note(i + 1, self.steps[shapes](), self.drawn.training[i][0], rates[i])
            yield
        book.write(folder)


def can_join(config: Config) -> bool:
    """Whether a run can train in a group, which holds all of its batches at once."""
    n = make_task(config).answer_kind.most_positions
    return config.precision.startswith("32") and config.steps * config.batchsize * n <= MOST_TOKENS


def train_together(
    families: Sequence[Sequence[Planned]],
    device: torch.device,
    progress: Progress,
    tell: Callable[[str], None],
) -> None:
    """The runs of a family differ only in their rate. A run that diverges or fails leaves no
    checkpoint, and the others go on. If the card's memory runs out, the group is halved."""
    try:
        return _train(families, device, progress, tell)
    except torch.OutOfMemoryError:
        pass  # The error holds on to the group's tensors, so the retry must come after it.
    gc.collect()
    torch.cuda.empty_cache()
    left = [[run for run in family if not (run[1] / CHECKPOINT).exists()] for family in families]
    for half in (left[::2], left[1::2]) if len(left) > 1 else ():
        if half := [family for family in half if family]:
            train_together(half, device, progress, tell)


def _train(
    families: Sequence[Sequence[Planned]],
    device: torch.device,
    progress: Progress,
    tell: Callable[[str], None],
) -> None:
    drawn: dict[str, Drawn] = {}

    def turns(family: Sequence[Planned], lane: Lane) -> Iterator[None]:
        config = family[0][0]
        task, key = make_task(config), data_key(config)
        drawn[key] = drawn.get(key) or Drawn.of(config, task)
        slot = Slot(config, task, drawn[key], lane)
        for run in family:
            with suppress(DivergedError):
                yield from slot.train(*run)

    steps = max(sum(config.steps for config, _ in family) for family in families)
    runs, first = sum(map(len, families)), families[0][0][0]
    with _like_a_trainer(first, device):
        lanes = [replay.lane_for(device, tell) for _ in families]
        busy = {lane: turns(family, lane) for lane, family in zip(lanes, families, strict=True)}
        for done in count():
            progress(f"training {runs} runs together", done / steps)
            for lane, work in list(busy.items()):
                try:
                    with lane.entered():
                        next(work)
                except StopIteration:
                    del busy[lane]
                except torch.OutOfMemoryError:
                    raise
                except Exception as error:
                    del busy[lane]
                    tell(f"A run cannot train in a group, and is tried by itself: {error}")
            if not busy:
                return


@contextmanager
def _like_a_trainer(config: Config, device: torch.device) -> Iterator[None]:
    """Sets up the process as `train` does, and puts it back."""
    exact = exact_gpu(config.deterministic) if device.type == "cuda" else nullcontext()
    with torch_defaults(), borrowed_process(is_main=True), cpu_settings(config.threads or 1), exact:
        yield
