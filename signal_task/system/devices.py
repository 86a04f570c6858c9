"""Finding a GPU that works."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


def find_gpu(wanted: str | None) -> tuple[str, str | None]:
    """The kind of GPU that works, or else "cpu" and the reason."""
    with warnings.catch_warnings(record=True) as complaints:  # torch names an old driver in these
        warnings.simplefilter("always")
        if wanted != "mps" and (cards := torch.cuda.device_count()):
            rank = os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID", "")
            kind, device = "cuda", f"cuda:{int(rank) % cards if rank.isdigit() else 0}"
        elif wanted != "cuda" and torch.backends.mps.is_available():
            kind = device = "mps"
        elif complaints:
            return "cpu", _first_line(complaints[0].message)
        elif torch.backends.cuda.is_built() or torch.backends.mps.is_built():
            return "cpu", "none was found"
        else:
            return "cpu", "this build of torch is for the CPU only"
        try:
            torch.ones(1, device=device).add(1).item()  # an old card is counted, and fails here
        except Exception as error:
            # With this, which Lightning sets, torch takes a counted card for a working one, and
            # Adam calls CUDA even on the CPU.
            os.environ.pop("PYTORCH_NVML_BASED_CUDA_CHECK", None)
            return "cpu", f"the one found cannot be used: {_first_line(error)}"
    return kind, None


def count_of(kind: str) -> int:
    return torch.cuda.device_count() if kind == "cuda" else 1


def device_for(config: Any) -> torch.device:
    """The one that a run with these settings would get here."""
    return torch.device(find_gpu(config.accelerator)[0] if config.wants_gpu else "cpu")


@contextmanager
def same_chance(device: torch.device) -> Iterator[None]:
    """The block draws the same random numbers each time, and the caller's are left as they were."""
    cards = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=cards):
        torch.default_generator.manual_seed(0)
        for card in cards:
            torch.cuda.default_generators[card.index or 0].manual_seed(0)
        yield


def _first_line(problem: object) -> str:
    return str(problem).strip().partition("\n")[0].rstrip(".")
