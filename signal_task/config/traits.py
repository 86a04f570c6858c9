"""What the chosen positional scheme or model needs and costs."""

from typing import Any

from signal_task.registry import MODELS, SCHEMES, Traits

TRANSFORMER = "transformer"


def traits_of(scheme: str) -> type[Traits]:
    # The default settings are checked without waiting for torch.
    return Traits if scheme == "none" else scheme_named(scheme)


def scheme_named(name: str) -> Any:
    load_built_in_schemes()
    return SCHEMES[name]


def load_built_in_schemes() -> None:
    import signal_task.nn  # noqa: F401 (each scheme registers itself)


def model_names() -> list[str]:
    load_built_in_schemes()  # The models are in the same package.
    return [TRANSFORMER, *MODELS]
