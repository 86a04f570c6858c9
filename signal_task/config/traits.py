"""What the chosen positional scheme needs and costs."""

from signal_task.registry import SCHEMES, Traits


def traits_of(scheme: str) -> type[Traits]:
    if scheme == "none":  # so that the default settings are checked without waiting for torch
        return Traits
    load_built_in_schemes()
    return SCHEMES[scheme]


def load_built_in_schemes() -> None:
    import signal_task.nn.positions  # noqa: F401 (each scheme registers itself)
