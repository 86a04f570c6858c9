"""The tasks and positional schemes that have been defined, by name. Each class adds itself."""

from typing import Any

TASKS: dict[str, Any] = {}
SCHEMES: dict[str, Any] = {}
