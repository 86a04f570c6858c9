"""The scores of a validation or a test, under their TensorBoard tags."""

from typing import Any, cast

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional as F
from torchmetrics import Metric

from signal_task.analysis.generating import wrong_answers
from signal_task.labels import IGNORED, missed, scored
from signal_task.tasks import Task

CHARTED_COUNTS = 32  # the counts below this get an accuracy chart each


def is_logged(trainer: Any) -> bool:
    """Whether the step under way will be written or shown."""
    step = trainer.global_step + 1
    last = trainer.is_last_batch or step in (1, trainer.max_steps)
    return last or step % trainer.log_every_n_steps == 0


def about_the_step(task: Task, tokens: Tensor, rate: float) -> dict[str, float]:
    """The loss and the accuracy of a step are of one length only, so that is logged with them."""
    if len(task.lengths) == 1:
        return {"learning_rate": rate}
    length = task.answer_kind.length_of(tokens[:1].cpu().numpy())
    return {"train_length": float(length), "learning_rate": rate}


class Scores(nn.ModuleDict):
    """Keeps separate scores for each loader. With several, the tags end as Lightning's do."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task

    def add(
        self, model: nn.Module, tokens: Tensor, logits: Tensor, labels: Tensor, loader: int
    ) -> None:
        if str(loader) not in self:
            self[str(loader)] = LoaderScores(self.task).to(logits.device)
        rows, said, truth = (x.cpu().numpy() for x in (tokens, logits.argmax(-1), labels))
        wrong = torch.from_numpy(wrong_answers(model, self.task, rows, said, truth)).to(
            logits.device
        )
        cast(LoaderScores, self[str(loader)]).update(tokens, logits, labels, wrong)

    def tags(self, split: str) -> dict[str, Tensor]:
        several = list(self) != ["0"]
        return {
            f"{tag}/dataloader_idx_{loader}" if several else tag: value
            for loader, scores in self.items()
            for tag, value in cast(LoaderScores, scores).tags(split).items()
        }

    def reset(self) -> None:
        self.clear()

    def log_to(self, module: LightningModule, split: str) -> None:
        shared = module.trainer.world_size > 1
        module.log_dict(self.tags(split), sync_dist=shared, add_dataloader_idx=False)
        self.reset()


class LoaderScores(Metric):
    parts: Tensor  # for trained-on and held-out inputs: four sums, then what each is a sum over
    by_count: Tensor  # for each true count: answers, right answers

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task
        self.add_state("parts", torch.zeros(2, 8), dist_reduce_fx="sum")
        self.add_state("by_count", torch.zeros(CHARTED_COUNTS + 1, 2), dist_reduce_fx="sum")

    def update(self, tokens: Tensor, logits: Tensor, labels: Tensor, wrong: Tensor) -> None:
        loss = F.cross_entropy(logits.float().mT, labels, reduction="none")  # (batch, outputs)
        said, counted = logits.argmax(-1), (labels != IGNORED).float()
        right, held = (said == labels).float(), torch.zeros_like(labels[:, 0])
        if self.task.source.holdout:
            held = torch.from_numpy(self.task.source.held_out(tokens.cpu().numpy())).to(labels)
        inputs, outputs = scored(labels), counted.sum(1)
        sums = [loss.sum(1), inputs & ~wrong, right.sum(1), inputs & ~missed(said, labels)]
        figures = [*sums, outputs, inputs, outputs, inputs]
        self.parts = self.parts.float().index_add(0, held, torch.stack(figures, 1))
        counts, answers = labels.clamp(0, CHARTED_COUNTS), torch.stack([counted, right], -1)
        self.by_count = self.by_count.float().index_add(0, counts.flatten(), answers.flatten(0, 1))

    def compute(self) -> tuple[Tensor, Tensor]:
        return self.parts, self.by_count

    def tags(self, split: str) -> dict[str, Tensor]:
        parts, by_count = self.compute()
        groups = {split: parts.sum(0)}
        tags: dict[str, Tensor] = {}
        if self.task.source.holdout:
            groups |= {f"{split}_trained_on": parts[0], f"{split}_held_out": parts[1]}
        kinds = ["loss", *self.task.answer_kind.figures]
        for name, sums in groups.items():
            if sums[-1]:
                tags |= {f"{k}/{name}": x for k, x in zip(kinds, sums[:4] / sums[4:], strict=False)}
        if split == "val" and self.task.answer_kind.counts:
            for count in by_count[:-1, 0].nonzero()[:, 0].tolist():
                tags[f"val_accuracy_by_count/{count:02}"] = by_count[count, 1] / by_count[count, 0]
        return tags
