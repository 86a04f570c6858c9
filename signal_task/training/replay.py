"""Replaying a step on a GPU. All that is CUDA's own is in this file.

Our tensors are so small that a card mostly waits for Python to name the next operation. A CUDA
graph records the operations of a whole step once, and one call then replays them all.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

Outputs = Sequence[Tensor | None]
Step = Callable[[], Outputs]  # It takes nothing, and reads and writes tensors that never move.


class Lane:
    """Where one run does its work. This plain one is the CPU's, and records nothing."""

    can_capture = False

    def __init__(self, device: torch.device, tell: Callable[[str], None]) -> None:
        self.device, self.tell, self.chance = device, tell, torch.default_generator

    @contextmanager
    def entered(self) -> Iterator[None]:
        yield

    def capture(self, step: Step) -> tuple[Callable[[], None], Outputs]:
        """Gives a function that replays the step, and the tensors to which that writes."""
        raise NotImplementedError

    def give_up(self, reason: str) -> None:
        self.can_capture = False
        self.tell(f"A step cannot be replayed, and so runs more slowly: {reason}")


class CudaLane(Lane):
    """Runs overlap on a card if each has a stream. They need a generator each too, as graphs that
    shared one would race for its offset."""

    can_capture = True

    def __init__(self, device: torch.device, tell: Callable[[str], None]) -> None:
        super().__init__(device, tell)
        self.stream, self.memory = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self.stream.wait_stream(torch.cuda.current_stream())
        self.shared = torch.cuda.default_generators[torch.cuda.current_device()]
        self.chance = self.shared.clone_state()

    @contextmanager
    def entered(self) -> Iterator[None]:
        before = self.shared.graphsafe_get_state()
        self.shared.graphsafe_set_state(self.chance)
        try:
            with torch.cuda.stream(self.stream):
                yield
        finally:
            self.shared.graphsafe_set_state(before)

    def capture(self, step: Step) -> tuple[Callable[[], None], Outputs]:
        # A step that makes the host wait cannot be captured. Asking first is safer than failing.
        before = torch.cuda.get_sync_debug_mode()
        with warnings.catch_warnings(action="ignore"):  # Torch calls this mode a prototype.
            torch.cuda.set_sync_debug_mode("error")
        try:
            step()
        finally:
            torch.cuda.set_sync_debug_mode(before)
        graph = torch.cuda.CUDAGraph()
        graph.register_generator_state(self.chance)
        graph.capture_begin(pool=self.memory)  # One run's graphs never replay at once.
        try:
            outputs = step()
        finally:
            graph.capture_end()
        return graph.replay, outputs

    def give_up(self, reason: str) -> None:
        """A failed capture can leave the stream and the generator unusable."""
        super().give_up(reason)
        torch.cuda.synchronize()
        self.stream, self.chance = torch.cuda.Stream(), self.shared.clone_state()
        torch.cuda.set_stream(self.stream)
        self.shared.graphsafe_set_state(self.chance)


def lane_for(device: torch.device, tell: Callable[[str], None]) -> Lane:
    return (CudaLane if device.type == "cuda" else Lane)(device, tell)


class Replayed:
    """Calls a step, inside its lane. The first call captures it, and checks the replay against an
    ordinary step. If anything fails, this and all later steps of the lane are ordinary ones."""

    def __init__(self, step: Step, state: Sequence[Tensor], lane: Lane) -> None:
        """`state` is all that the step changes."""
        self.step, self.state, self.lane = step, state, lane
        self.replay: Callable[[], None] | None = None
        self.outputs: Outputs = ()

    def __call__(self) -> Outputs:
        if not self.lane.can_capture:
            return self.step()
        if self.replay is None:
            return self._first_call()
        self.replay()
        return self.outputs

    def _first_call(self) -> Outputs:
        before, chance = [x.detach().clone() for x in self.state], self.lane.chance.get_state()

        def go_back() -> None:
            assign(self.state, before)
            self.lane.chance.set_state(chance)

        expected = _flat([*self.step(), *self.state])  # The libraries also make their handles.
        try:
            go_back()
            self.replay, self.outputs = self.lane.capture(self.step)
            go_back()
            self.replay()
            found = _flat([*self.outputs, *self.state])
            if torch.allclose(found, expected, rtol=1e-3, atol=1e-5, equal_nan=True):
                return self.outputs
            reason = "its replay differs from an ordinary step"
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
        self.lane.give_up(reason)
        go_back()
        return self.step()


@torch.no_grad()
def assign(tensors: Sequence[Tensor], values: Sequence[Tensor]) -> None:
    """In place, since a graph knows each tensor by its address."""
    if tensors:
        torch._foreach_copy_(list(tensors), list(values))


def _flat(tensors: Outputs) -> Tensor:
    return torch.cat([x.detach().flatten() for x in tensors if x is not None])
