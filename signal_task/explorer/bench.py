"""Training from the page: a few bounded settings, and a warm process for each card."""

import uuid
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from signal_task import api
from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.runs.config_files import PRESETS, load_config
from signal_task.runs.folders import CHECKPOINT, CONFIG, claim_run_folder
from signal_task.system.stopping import Interrupted, Ticket, signals_held
from signal_task.system.workers import new_worker
from signal_task.views.terminal import command_line

PRESET = "classroom"
MAX_EARLIER = 200  # runs that are looked at
CHOICES: dict[str, list[Any]] = {
    "pos_enc": ["none", "learned", "sinusoidal", "marker", "rotary", "alibi", "t5", "ends"],
    "num_enc_layers": [1, 2, 3, 4, 5, 6],
    "heads": [None, 1, 2, 4, 8],
    "mixer": [
        "softmax", "window", "sink", "forgetting", "stick_breaking", "path", "differential",
        "linear", "decay", "gla", "delta", "delta_negative", "gated_delta", "kda", "delta_product",
        "gru", "bilinear", "stack",
    ],
}  # fmt: skip


def preset(**settings: Any) -> Config:
    """A setting that is None is left to the mixer, which may need heads."""
    chosen = {name: value for name, value in settings.items() if value is not None}
    return load_config(PRESETS / f"{PRESET}.yaml", **chosen)


def earlier_runs(savepath: Path) -> dict[Path, Config]:
    """Lists the runs that the page could have trained, the newest first."""
    folders = sorted(
        (x.parents[1] for x in savepath.glob(f"*/{CHECKPOINT.as_posix()}")),
        key=lambda x: (len(x.name), x.name),
        reverse=True,
    )
    with_config = ((folder, _of_the_page(folder)) for folder in folders[:MAX_EARLIER])
    return {folder: config for folder, config in with_config if config}


def _of_the_page(folder: Path) -> Config | None:
    """A folder's name may be used again by a new run, so the cache goes by the file's content."""
    try:
        return _if_offered(folder, (folder / CONFIG).read_bytes())
    except OSError:
        return None


@lru_cache(MAX_EARLIER)
def _if_offered(folder: Path, _content: bytes) -> Config | None:
    with suppress(UserError):
        config = load_config(folder / CONFIG)
        chosen = {name: getattr(config, name) for name in CHOICES}
        offered = all(value in CHOICES[name] for name, value in chosen.items())
        return config if offered and config == preset(savepath=config.savepath, **chosen) else None
    return None


class Bench:
    """One run at a time. Importing Lightning takes longer than the run, so it is done ahead."""

    def __init__(self, savepath: Path) -> None:
        self.savepath = savepath
        self.config = Config()
        self.folder: Path | None = None
        self.work: Future[str] | None = None
        self.ticket: Path | None = None
        self._start_worker()

    @property
    def busy(self) -> bool:
        return bool(self.work and not self.work.done())

    def start(self, settings: dict[str, Any]) -> tuple[Config, Path]:
        settings = {"mixer": Config.mixer} | settings
        if settings.keys() != CHOICES.keys():
            raise UserError(f"the page sets {', '.join(CHOICES)}, and nothing else")
        for name, value in settings.items():
            if (value, type(value)) not in [(x, type(x)) for x in CHOICES[name]]:
                raise UserError(f"{name} must be one of {', '.join(map(str, CHOICES[name]))}")
        self._require_idle()
        config = preset(savepath=self.savepath, **settings)  # A refusal must leave no folder.
        folder = claim_run_folder(self.savepath)
        self.open(config, folder)
        return self._train_in(folder)

    def open(self, config: Config, folder: Path) -> None:
        self._require_idle()
        self.config, self.folder, self.work = config, folder, None

    def resume(self) -> tuple[Config, Path]:
        """Trains the open run, from wherever it stands."""
        self._require_idle()
        if not self.folder:
            raise UserError("there is no run to continue; press Train")
        if not (self.folder / CHECKPOINT).exists() or _of_the_page(self.folder) != self.config:
            raise UserError(f"{self.folder} no longer holds this run; open another, or press Train")
        return self._train_in(self.folder)

    def _train_in(self, folder: Path) -> tuple[Config, Path]:
        self.ticket = folder / f".ticket-{uuid.uuid4().hex}"
        self.ticket.touch()
        try:
            self.worker.submit(int).result()
        except BrokenProcessPool:
            self._start_worker()
        self.work = self.worker.submit(_train, self.config, folder, self.ticket)
        return self.config, folder

    def stop(self) -> None:
        if self.ticket:
            self.ticket.unlink(missing_ok=True)

    def close(self) -> None:
        self.stop()
        self.worker.shutdown()

    def resume_line(self) -> str:
        return command_line("train", "--resume", self.folder)

    def summary(self, busy: bool, saved: int | None) -> dict[str, Any] | None:
        """`saved` is the step of the run's last checkpoint, once it has ended."""
        if not self.folder:
            return None
        settings = {name: getattr(self.config, name) for name in CHOICES}
        flags = [
            word
            for name in CHOICES
            if (value := settings[name]) != getattr(Config, name)
            for word in (f"--{name}", value)
        ]
        if self.savepath != Path(Config.savepath):
            flags += ["--savepath", self.savepath]
        outcome = None if busy else f"Saved at step {saved} of {self.config.steps}."
        if self.work and not busy:
            error = self.work.exception()
            outcome = f"The run failed: {error}" if error else self.work.result()
        stopped = not busy and saved is not None and saved < self.config.steps
        return {
            "settings": settings,
            "command": command_line("train", "--config", PRESET, *flags),
            "outcome": outcome,
            "resume": self.resume_line() if stopped else None,
        }

    def _require_idle(self) -> None:
        if self.busy:
            raise UserError("this run is still training; stop it first")

    def _start_worker(self) -> None:
        self.worker = new_worker()
        with signals_held():  # a new process inherits this, and obeys only the ticket
            self.warm = self.worker.submit(_warm_up)


def _warm_up() -> None:
    import_module("signal_task.training.launch")
    torch = import_module("torch")
    torch.set_num_threads(1)
    torch.optim.AdamW([torch.zeros(1)]).step()  # the first optimiser imports a second's worth


def _train(config: Config, folder: Path, ticket: Path) -> str:
    try:
        run = api.train(config, folder=folder, stop=Ticket(ticket), verbose=False)
    except Interrupted as stopped:
        return f"{stopped}."
    finally:
        with suppress(OSError):
            ticket.unlink()
    return f"Finished: {run.evaluate()}."
