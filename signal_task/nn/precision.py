"""Half precision may store values, but scores, angles and sums need more than it has.

float16 overflows at 65,504, and bfloat16 cannot add 1 to 256.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch import Tensor


@contextmanager
def in_float32(*values: Tensor) -> Iterator[list[Tensor]]:
    """Gives the values in float32 at least, and keeps the block's arithmetic there."""
    with no_autocast(values[0]):
        yield [wide(x) for x in values]


def wide_dtype(x: Tensor) -> torch.dtype:
    return torch.float64 if x.dtype == torch.float64 else torch.float32


def wide(x: Tensor) -> Tensor:
    return x if x.dtype in (torch.float32, torch.float64) else x.float()


def no_autocast(x: Tensor) -> AbstractContextManager:
    """Autocast would narrow the products of wide tensors again."""
    device = x.device.type
    on = device != "meta" and torch.is_autocast_enabled(device)
    return torch.autocast(device, enabled=False) if on else nullcontext()


@contextmanager
def without_tf32() -> Iterator[None]:
    """Unless told not to, cuDNN keeps only 10 bits of each float32 in a convolution or a GRU."""
    if not (torch.cuda.is_initialized() and torch.backends.cudnn.allow_tf32):
        yield
        return
    torch.backends.cudnn.allow_tf32 = False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = True
