"""Turns Ctrl-C and SIGTERM into a request, which work honours once its state is whole."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class StopRequest:
    """Inside `with`, a signal is only noted. `then` is called at the first."""

    def __init__(self, then: Callable[[], None] | None = None) -> None:
        self._number, self._then = 0, then
        self._before: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._before = {number: signal.getsignal(number) for number in SIGNALS}
            if self._before.get(getattr(signal, "SIGHUP", 0)) is signal.SIG_IGN:  # under nohup
                del self._before[signal.SIGHUP]
            self.listen()
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def requested(self) -> int:
        """The number of the signal that came, or 0."""
        return self._number

    def listen(self) -> None:
        """Take the signals, again if a library has put in handlers of its own since."""
        for number in self._before:
            signal.signal(number, self._note)

    def _note(self, number: int, _frame: object) -> None:
        first, self._number = not self._number, number
        if first and self._then:
            self._then()


class Stopped(Exception):
    """Work ended on request, with everything saved."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_code = 128 + signal_number


class Interrupted(KeyboardInterrupt):
    """How `train` reports a stop: like Ctrl-C, so that a loop over runs does not carry on."""

    def __init__(self, stopped: Stopped, path: Path | None, step: int, steps: int) -> None:
        super().__init__(f"Stopped at step {step} of {steps}{' and saved' * bool(path)}")
        self.exit_code, self.path, self.step = stopped.exit_code, path, step


class Ticket(StopRequest):
    """A file that exists while work is wanted. It reaches other processes and machines."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path

    def requested(self) -> int:
        return int(not self.path.exists())

    def tell(self, line: str) -> None:
        """Leaves a line in the file, for its owner to show. A file that is gone stays gone."""
        with (
            suppress(OSError),
            os.fdopen(os.open(self.path, os.O_WRONLY | os.O_APPEND), "wb") as file,
        ):
            file.write(f"{' '.join(line.split())}\n".encode(errors="replace"))

    @contextmanager
    def issued(self, show: Callable[[str], None]) -> Iterator[None]:
        """The file exists inside the block, and each different line that it is told is shown."""
        ended, shown = threading.Event(), set[str]()

        def show_new_lines() -> None:
            with suppress(OSError):
                for line in self.path.read_text("utf-8").splitlines():
                    if line not in shown:
                        shown.add(line)
                        show(line)

        def listen() -> None:
            while not ended.wait(0.5):
                show_new_lines()

        self.path.touch()
        (listener := threading.Thread(target=listen)).start()
        try:
            yield
        finally:
            ended.set()
            listener.join()
            show_new_lines()
            self.path.unlink(missing_ok=True)


@contextmanager
def signals_held() -> Iterator[None]:
    """Delays the signals until the block ends, on systems that can."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
