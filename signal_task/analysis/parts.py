"""Tries the parts that a user wrote before training, so that a slip gets one line."""

from signal_task.build import build_model
from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.nn.model import Transformer
from signal_task.tasks import Task


def check_own_parts(config: Config, task: Task) -> None:
    model = build_model(config, task)
    if not isinstance(model, Transformer):
        return
    if config.pos_enc != "none" and not model.encoder.scheme.hooks:
        raise UserError(
            f"pos_enc {config.pos_enc} overrides no hook, and so would train as none; define "
            "vectors, rotate, bias or rescore"
        )
