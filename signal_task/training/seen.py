"""Which prompts a run has trained on."""

from collections.abc import Sequence

from signal_task.config import Config
from signal_task.results import Progress
from signal_task.tasks import Ids, Task
from signal_task.training.batches import TrainingBatches


def trained_on(
    config: Config, task: Task, steps: int, prompts: Sequence[Ids], progress: Progress
) -> list[bool] | None:
    """A run keeps no record of its batches, so they are drawn again. None if that cannot be."""
    if task.overrides("in_training_lines"):
        return task.in_training_lines(prompts)
    kind, batches = task.answer_kind, TrainingBatches(config, task)

    def keys(inputs: Ids) -> list[bytes]:
        return [row.tobytes() for row in task.standard_rows(kind.blank_rows(inputs))]

    wanted = [keys(prompt[None])[0] for prompt in prompts]
    unseen = set(wanted)
    for step in range(steps):
        progress("drawing the training batches again", step / steps)
        unseen.difference_update(keys(kind.inputs(batches[step][0].numpy())))
    return [key not in unseen for key in wanted]
