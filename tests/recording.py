"""A stand-in for CUDA graphs on a CPU. Like them, it records torch's operations and replays those
on the same memory, so every Python number and branch is frozen."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from signal_task.training.replay import Lane


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, _types, args=(), named=None):
        if function is torch.ops.aten._local_scalar_dense.default:
            raise RuntimeError("called a synchronizing operation")
        result = function(*args, **named or {})
        self.calls.append((function, args, named or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        for function, args, named, result in self.calls:
            if not function.is_view:
                again = function(*args, **named)
                for old, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                    if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                        old.data.copy_(new)


class RecordingLane(Lane):
    can_capture, captures = True, 0

    def capture(self, step):
        RecordingLane.captures += 1
        with Recording() as recording:
            outputs = step()
        return recording.replay, outputs
