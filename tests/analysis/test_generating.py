"""A generated answer, and a score, are the model's own."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from helpers import greedy, refused, succeeds, tiny, untrained
from torch import nn
from torch.nn import functional as F

import signal_task
from signal_task import Config, NextTokenTask, Positions, Run, SignalData, SignalModule, make_task
from signal_task.analysis.generating import generate, generate_batch
from signal_task.analysis.reading import KeyValueCache, can_cache
from signal_task.config.settings import ENCODINGS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # a stock Trainer's advice
COPY = make_task(Config(task="copy", max_len=6))


class Peeking(nn.Module):
    """It reads the next token at the chosen positions, and the present one elsewhere."""

    def __init__(self, where=slice(None), classes=5):
        super().__init__()
        self.where, self.classes, self.scale = where, classes, nn.Parameter(torch.ones(()))

    def forward(self, tokens):
        seen, chosen = tokens.clone(), torch.arange(13)[self.where]
        chosen = chosen[chosen < tokens.size(1)]
        seen[:, chosen] = F.pad(tokens, (0, 1))[:, chosen + 1]
        return self.scale * F.one_hot(seen, self.classes)


@pytest.mark.parametrize("pos_enc", [x for x in ENCODINGS if x not in ("marker", "ends")])
@pytest.mark.parametrize("settings", [
    {"task": "copy", "vocab_size": 8, "max_len": 20, "num_enc_layers": 2},
    {"task": "addition", "heads": 2, "norm": "pre"},
    {"task": "copy", "num_enc_layers": 2, "heads": 2, "conv": 3, "qk_norm": True},
    {"task": "induction", "vocab_size": 8, "num_enc_layers": 0},
])  # fmt: skip
@torch.no_grad()
def test_kept_keys_and_values_give_what_the_plain_loop_gives(pos_enc, settings):
    model, task = untrained(pos_enc=pos_enc, **settings)
    rows = task.source.some_rows(3)
    prompts = task.answer_kind.inputs(rows)
    assert generate_batch(model, task, prompts) == [greedy(model, task, x) for x in prompts]
    assert can_cache(model) == (task.config.pos_enc != "cope")
    if can_cache(model):
        rows, start = torch.tensor(rows), prompts.shape[1]
        expected = model(rows)
        with KeyValueCache(model, model.encoder.number(rows), task.classes) as reader:
            for n in range(start, rows.size(1) + 1):
                torch.testing.assert_close(reader.next_logits(rows[:, :n]), expected[:, n - 1])


@torch.no_grad()
def test_one_draw_of_random_positions_serves_the_whole_answer():
    model, task = untrained(task="copy", pos_enc="rotary", vocab_size=9, random_positions=99)
    prompt, ids = task.parse("ABCDEFGHI"), model.encoder.random_ids.for_answering(19)
    expected = greedy(lambda tokens: model(tokens, ids[: tokens.size(1)]), task, prompt)
    assert generate(model, task, prompt) == expected
    with signal_task.patch(model, {"encoder.embeddings": lambda x: x}):  # the plain loop
        assert generate(model, task, prompt) == expected


def test_our_own_model_without_its_mask_is_not_scored(addition_run):
    run = signal_task.open_run(addition_run)
    run.model.encoder.causal = False
    prompt = run.task.parse("957+68")
    assert generate(run.model, run.task, prompt) == greedy(run.model, run.task, prompt)
    for ask in (run.evaluate, run.explain, lambda: run.evaluate_lengths([100])):
        with pytest.raises(ValueError, match="looks at later tokens"):
            ask()


def test_a_scheme_that_looks_ahead_is_refused_in_training(tmp_path, registries):
    class Blur(Positions):
        name = "blur"

        def rescore(self, scores, query):
            return (scores + scores.roll(-1, -2)) / 2

    flags = "--task", "copy", "--pos_enc", "blur", "--savepath", tmp_path
    assert "looks at later tokens" in refused("train", *flags)


@pytest.mark.parametrize("position", range(6, 12))
def test_a_look_ahead_at_any_one_position_is_seen(position):
    with pytest.raises(ValueError, match=f"its logits at position {position} depend"):
        signal_task.evaluate(Peeking(slice(position, position + 1)), COPY)


def test_a_model_that_looks_ahead_generates_only_what_it_can_know():
    assert generate(Peeking(), COPY, COPY.parse("BCBCBC")) == [0] * 7
    config = tiny(task="copy", max_len=6)
    trainer = pl.Trainer(logger=False, enable_progress_bar=False)
    with pytest.raises(ValueError, match="looks at later tokens"):
        trainer.validate(SignalModule(config, model=Peeking()), SignalData(config))


def test_a_task_need_not_know_the_answer(tmp_path, registries):
    class Glossary(NextTokenTask):
        name, lengths = "glossary", (2,)

        def sample(self, rng, size, length):
            return np.repeat(rng.integers(2, size=(size, 1)), 2, 1)

        def answer(self, prompt):
            return {(0, 0): [1], (1, 1): [2, 2]}[tuple(prompt)]

    run = signal_task.train(task="glossary", steps=40, heatmaps=0, savepath=tmp_path)
    said = run.task.answer_kind.text(greedy(run.model, run.task, [2, 0]), None)
    assert (run.generate("BB"), run.generate("CA")) == ("CC", said)
    assert "Truth:       not known" in succeeds("test", "--ckpt", run.path, "--input", "CA")


def test_models_of_ones_own_with_other_outputs(tiny_run):
    class WithLoss(Peeking):
        def forward(self, tokens):
            return super().forward(tokens), 0.0

    class Wide(nn.Module):
        def forward(self, tokens):
            return F.one_hot(torch.full_like(tokens, 7), 9).float()

    def run(model):
        checkpoint = copy.copy(signal_task.open_run(tiny_run).checkpoint)
        return Run(replace(checkpoint, model=model, task=COPY, own_model=True))

    for ask in (run(WithLoss()).evaluate, lambda: run(WithLoss()).generate("ABC")):
        with pytest.raises(ValueError, match="returns a tuple"):
            ask()
    assert "class 7, which is no symbol" in run(Wide()).generate("ABC")
    failure = run(Wide()).evaluate().failures[0]
    assert "is '7', not 'A'" in COPY.answer_kind.compared(failure.prediction, failure.truth)
