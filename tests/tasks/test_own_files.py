"""What a user's file says is what is learned, scored and stored, and what we print reads back."""

import json
import random
import shutil

import numpy as np
import pytest
import torch
from helpers import ROOT, as_run, plan_jobs, refused, report, succeeds, train, true_text, untrained

import signal_task
from signal_task import DIGITS, Config, Machine, Numbers, Symbols, make_task
from signal_task.analysis.batching import thread_pool
from signal_task.config.resolve import as_config
from signal_task.shares import percent
from signal_task.sweeps.plan import read_sweep
from signal_task.sweeps.scores import percents
from signal_task.sweeps.worker import run_jobs
from signal_task.tasks.batches import TrainingBatches
from signal_task.tasks.files.readers import read_lines

QUICK = "--steps", 2, "--hidden", 8, "--heatmaps", 0
THREES = ROOT / "tests/fixtures/files_7a60788/table/finished"


@pytest.mark.parametrize(("name", "text", "pairs"), [
    ("a.tsv", 'prompt\tanswer\n"ab\topen\ncd\tnone\nef"\tclose\n',
     {'"ab': "open", "cd": "none", 'ef"': "close"}),
    ("a.csv", "prompt,answer\na,b\n\ufeffprompt,answer\nc,d\n", {"a": "b", "c": "d"}),
    ("a.csv", f"prompt,answer,notes\na,b,{'x' * 200_000}\n", {"a": "b"}),
    ("a.txt", "a=ก\u200bข\n", {"a": "ก\u200bข"}),
    ("a.jsonl", '{"prompt": 1.50, "answer": true}\n', {"1.50": "true"}),
], ids=lambda x: str(x)[:10])  # fmt: skip
def test_lines_are_read_as_they_stand(tmp_path, name, text, pairs):
    (tmp_path / name).write_text(text, "utf-8")
    lines = read_lines(tmp_path / name)
    assert dict(zip(lines.prompts, lines.answers, strict=True)) == pairs


def test_a_word_that_ends_in_an_equals_sign_is_kept(tmp_path):
    (tmp_path / "a.csv").write_text("prompt,answer\n1 2,<=\n2 1,>\n1 3,<\n")
    task = make_task(as_config({"data": tmp_path / "a.csv", "words": True, "holdout": 0}))
    assert [true_text(task, x) for x in ("1 2", "1 3")] == ["<=", "<"]


@pytest.mark.parametrize("seed", range(25))
def test_what_is_printed_reads_back_and_no_two_answers_look_alike(registries, seed):
    rng = random.Random(seed)
    names = [
        "a",
        "b",
        "ab",
        "insert coin",
        "push",
        "*",
        "2",
        "a,b",
        "_",
        "=",
        "'",
        "é",
        "A",
        "x y z",
    ]
    outputs, lasts = (rng.sample([*names, ""], 3) for _ in range(2))
    parts = {"name": "drawn", "start": 0, "notation": Symbols(rng.choice(["|", "&&"]))}
    parts["inputs"] = [rng.sample(names, 3) for _ in range(1 + seed % 2)]
    if seed % 3 == 0:
        parts |= {"inputs": [DIGITS] * 2, "notation": Numbers(rng.choice([">=", "-", " mod "]))}
        outputs, lasts = [0, 1, 2], ["", "borrow 1", "borrow 2"]
    table = {}
    parts["step"] = lambda _, *x: table.setdefault(x, (rng.randrange(3), rng.choice(outputs)))
    type("Drawn", (Machine,), parts | {"finish": lambda _, state: lasts[state]})
    task, meanings = make_task(Config(task="drawn")), {}
    for length in (1, 2, 3):
        for prompt in task.sample(np.random.default_rng(seed), 40, length):
            assert task.parse(task.format(prompt)).tolist() == prompt.tolist()
            *written, last = (task.answer(prompt) - task.first_written).tolist()
            said = [task.outputs[x] for x in written if task.outputs[x]]
            last = task.last_outputs[last - len(task.outputs)]
            meaning = tuple(filter(None, [*said, last]))
            if seed % 3 == 0:
                meaning = int("".join(said[::-1])) - int(last[-1:] or 0) * 10**length
            assert meanings.setdefault(true_text(task, task.format(prompt)), meaning) == meaning


def test_the_zeros_show_what_a_borrow_is_worth():
    task = make_task(Config(task="subtraction"))
    assert [true_text(task, x) for x in ("1-9", "1-999")] == ["2 borrow 1", "002 borrow 1"]


def test_only_a_perfect_score_reads_as_100():
    assert (percents([2999 / 3000]), percent(0.99999, 2), percents([1.0])) == (
        "99.9",
        "99.99%",
        "100.0",
    )


def test_few_inputs_are_listed_and_the_working_is_scored_apart():
    run = as_run(*untrained(task="cycle_navigation", max_len=4, pos_enc="rotary"))
    score, texts = run.evaluate(), [*map(run.task.format, run.task.every_prompt(4))]
    assert (score.inputs, score.exhaustive) == (81, True)
    assert score.accuracy == np.mean([run.generate(x) == true_text(run.task, x) for x in texts])
    assert score.accuracy_with_working <= score.accuracy


def test_an_answer_may_be_longer_than_any_in_training(tmp_path):
    (tmp_path / "a.txt").write_text("aB=ab\naC=abc\nbC=bc\n")
    run = as_run(*untrained(data=tmp_path / "a.txt", holdout=0, pos_enc="rotary"))
    run.model.decoder.classify.bias.data[run.task.symbols.index("a")] = 99
    assert (
        run.generate("aB") == "a" * 257 + "…"
        and run.with_max_tokens(9).generate("aB") == "a" * 10 + "…"
    )


def test_no_line_of_the_file_leaves_by_default(tmp_path):
    lines = [f"{n}q{n}=z{n}" for n in range(100, 300)]
    (file := tmp_path / "a.txt").write_text("\n".join(lines))
    run = train(tmp_path, "--data", file, *QUICK, "--max_tokens", 9)
    succeeds("explore", "--ckpt", run, "--input", "123q123", "--out", tmp_path / "page.html")
    stored = [
        run / "config.yaml",
        run / "hparams.yaml",
        run / "checkpoints/last.ckpt",
        tmp_path / "page.html",
    ]
    texts = [x.read_text("latin-1") for x in stored if x.exists()]
    texts.append(json.dumps(report("test", run)["config"]))
    leaked = {line[:7] for line in lines for text in texts if line[:7] in text}
    assert leaked == {"123q123"}


def test_an_old_config_learns_what_the_table_holds_now(tmp_path):
    file = shutil.copy(ROOT / "examples/threes.yaml", tmp_path / "a.yaml")
    first = train(tmp_path, "--machine", file, *QUICK)
    file.write_text(file.read_text().replace("accept: [r0]", "accept: [r1]"))
    second = train(tmp_path, "--config", first / "config.yaml")
    answers = [true_text(signal_task.open_run(run).task, "11") for run in (first, second)]
    assert answers == ["accept", "reject"]
    assert "has changed" in refused("train", "--resume", first, "--machine", file, "--steps", 3)


def test_a_sweep_is_redone_when_a_file_that_its_plugin_imports_changes(
    tmp_path, registries, monkeypatch
):
    monkeypatch.setattr("signal_task.plugins.LOADED", {})
    (tmp_path / "picks.py").write_text(
        "import signal_task, its_place\nclass Pick(signal_task.Task):\n    name = 'pick'\n"
        "    def label(self, tokens): return tokens[:, its_place.PLACE]\n"
    )
    (tmp_path / "plan.yaml").write_text("base: {task: pick, steps: 1}")
    names = []
    for place in (0, 1):
        (tmp_path / "its_place.py").write_text(f"PLACE = {place}" + " " * place)
        signal_task.load_plugin(tmp_path / "picks.py")
        plan = read_sweep(tmp_path / "plan.yaml")
        (job,) = plan_jobs(plan, tmp_path / "out")
        (ticket := tmp_path / "ticket").touch()
        assert [x.status for x in run_jobs([job], ticket, False)] == ["done"]
        names.append(job.folder)
    assert names[0] != names[1]


def test_one_long_answer_does_not_widen_every_batch(tmp_path):
    sums = [f"{a}+{b}={a + b}" for a in range(70) for b in range(70)]
    (tmp_path / "a.txt").write_text("\n".join([*sums, "1+1+1=" + "1" * 1000]))
    config = as_config({"data": tmp_path / "a.txt"})
    batches = TrainingBatches(config, make_task(config))
    assert np.mean([batches[step][0].size for step in range(300)]) < 2 * config.batchsize * 10


@pytest.mark.parametrize(("lead", "rest"), [(75_161_928, 75_161_920), (4.9e37, 0)])
def test_exponents_that_float32_cannot_keep_apart_are_not_proved(lead, rest, monkeypatch):
    monkeypatch.setattr("signal_task.proof.windows.argument.MAX_TOKENS", 1000)
    run = signal_task.open_run(THREES)
    run.model.encoder.scheme.table.data = torch.tensor([[rest, rest, rest, lead, rest]]) / 16
    assert run.prove().verdict in ("undecided", "refuted")


def test_only_a_cpu_gets_threads():
    with thread_pool(torch.device("mps")) as pool:
        assert pool.map is map


def test_a_scheme_that_would_ignore_the_ids_is_refused():
    assert "would be ignored" in refused("train", "--task", "addition", "--pos_enc", "cope")
