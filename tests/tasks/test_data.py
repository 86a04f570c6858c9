"""Training and testing on files, and scores in the form that papers give."""

import csv
import json
import runpy
import shutil
from statistics import mean

import pytest
from helpers import (
    ROOT,
    TINY,
    batches_of,
    curve,
    plan_jobs,
    refused,
    report,
    succeeds,
    train,
    typed,
    weights,
)

import signal_task
from signal_task import Config, SignalData, Task, make_task
from signal_task.config.values import scored_lengths
from signal_task.sweeps.plan import read_sweep
from signal_task.sweeps.pools import run_here
from signal_task.tasks.files.readers import read_lines
from signal_task.views.tables import as_latex, as_markdown

SUMS = [(f"{a}+{b}", f"{a + b:03}") for a in range(14) for b in range(14)]
SMALL = "--hidden", 16, "--heatmaps", 0, "--pos_enc", "rotary"


def write(path, pairs=SUMS):
    path.write_text("".join(f"{prompt}={answer}\n" for prompt, answer in pairs), "utf-8")
    return path


@pytest.fixture(scope="module")
def sums_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sums")
    return train(
        folder, "--data", write(folder / "train.txt"), *SMALL, "--steps", 250, "--lr", 0.02
    )


@pytest.mark.parametrize(("name", "content"), [
    ("a.txt", "007+1=008\n2+é=x y\n".encode()),
    ("a.TXT", "\r\n007+1 = 008 \r\n\r\n2+é=x y".encode("utf-16")),
    ("a.csv", "prompt,answer\n007+1,008\n2+é,x y\n".encode("utf-8-sig")),
    ("a.csv", 'Sums\n\nid; Answer ;Prompt\n1;"008";007+1\n;;\n2;x y;2+é\n'.encode()),
    ("a.tsv", "prompt\tanswer\r007+1\t008\r2+é\tx y".encode()),
    ("a.jsonl", b'{"prompt": "007+1", "answer": "008"}\n{"answer": "x y", "prompt": "2+\\u00e9"}'),
])  # fmt: skip
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    lines = read_lines(tmp_path / name)
    assert (lines.prompts, lines.answers) == (["007+1", "2+é"], ["008", "x y"])


@pytest.mark.parametrize(("name", "content", "cause"), [
    ("a.txt", "1+1=2\n\n2+2 4\n", "line 3 has no ="),
    ("a.txt", "1+1=2\nx=1=2\n", "line 2 has more than one ="),
    ("a.txt", "1+1=2\n1+1=3\n", "line 2 answers"),
    ("a.txt", "1+1=\n", "line 1 has no answer"),
    ("a.txt", " \n", "empty"),
    ("a.csv", "", "empty"),
    ("a.txt", "1=2\n" + "1" * 2001 + "=2", "line 2 has over the limit"),
    ("a.csv", "q,a\n1,2\n", "header"),
    ("a.csv", "prompt,answer\n1,2\n1,000,2\n", "line 3 has 3 cells"),
    ("a.csv", 'prompt,answer\n"1,2\n', "line 2 is not valid CSV"),
    ("a.jsonl", '{"prompt": "1", "answer": 2}\n{"prompt": "1"}', 'line 2 needs "answer"'),
    ("a.xlsx", "", ".jsonl"),
], ids=range(12))  # fmt: skip
def test_a_bad_file_gets_one_line(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    assert cause in refused("train", "--data", tmp_path / name, "--savepath", tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


def test_an_encoding_is_never_guessed(tmp_path):
    (file := tmp_path / "a.csv").write_text("prompt,answer\n1+1,2\n导笆芥膀,1.50\n", "utf-8")
    assert read_lines(file).prompts[1] == "导笆芥膀"
    file.write_text("prompt,answer\ncafé,1\n", "cp1252")
    assert "line 2 is not Unicode" in refused("train", "--data", file)


def test_no_prompt_is_both_trained_on_and_validated(tmp_path):
    data = SignalData(Config(data=write(tmp_path / "a.txt", SUMS * 2), holdout=0.25))

    def prompts(batches):
        return {typed(data.task, row) for rows, _ in batches for row in rows.numpy()}

    trained, held = prompts(batches_of(data.config, 100)), prompts(data.val_dataloader())
    assert len(held) == 49 and not trained & held and trained | held == dict(SUMS).keys()


def test_words_and_symbols_that_are_also_marks(tmp_path):
    (file := tmp_path / "a.csv").write_text("prompt,answer\nx = 1 .,one  two\ny = 2 .,two\n")
    task = make_task(Config(data=file, options={"words": True}))
    (row,) = task.answer_kind.rows(task.parse(" x =  1 .")[None])
    assert [task.class_names[x] for x in row] == ["x", "=", "1", ".", "='", "one", "two"]


def test_a_files_scores_are_those_of_generating_line_by_line(sums_run, tmp_path):
    pairs = [*SUMS[::3], ("77+1", "078"), ("1+1", "0" * 30)]
    file, out = write(tmp_path / "test.txt", pairs), tmp_path / "out.csv"
    found = report("test", sums_run, "--data", file, "--predictions", out)
    run = signal_task.open_run(sums_run)
    with out.open(newline="", encoding="utf-8-sig") as opened:
        rows = list(csv.DictReader(opened))
    assert [(row["prompt"], row["answer"]) for row in rows] == pairs
    assert [row["prediction"] for row in rows] == [run.generate(prompt) for prompt, _ in pairs]
    right = [row["prediction"] == row["answer"] for row in rows]
    assert 0 < found["accuracy"] == pytest.approx(mean(right)) and found["token_accuracy"] < 1
    assert [(x["length"], x["inputs"]) for x in found["lengths"]] == [
        (n, sum(len(prompt) == n for prompt, _ in pairs)) for n in (3, 4, 5)
    ]
    batches = batches_of(run.config, run.step)
    drawn = {typed(run.task, row) for step in range(run.step) for row in batches[step][0].numpy()}
    held = dict(SUMS).keys() - drawn
    assert 0 < found["trained_on"] == sum(x in drawn for x, _ in pairs) < len(pairs) - 1
    validation = write(tmp_path / "held.txt", [x for x in SUMS if x[0] in held])
    ours, theirs = run.evaluate(), run.evaluate(data=validation)
    assert (ours.errors, ours.token_accuracy) == (theirs.errors, theirs.token_accuracy)
    assert ours.accuracy == pytest.approx(curve(sums_run, "accuracy/val")[-1][1])
    unknown = write(tmp_path / "bad.txt", [("1+1", "002"), ("1-1", "000")])
    assert "line 2: unknown symbol '-'" in refused("test", "--ckpt", sums_run, "--data", unknown)


def test_an_addition_model_on_someone_elses_sums(addition_run, tmp_path):
    pairs = [("7+5", "12"), (f"{3**40} + {7**20}", str(3**40 + 7**20)), ("1+1", "3")]
    score = signal_task.open_run(addition_run).evaluate(data=write(tmp_path / "a.txt", pairs))
    assert [(x.right, x.trained_on) for x in score.predictions] == [
        (True, True), (True, False), (False, True),
    ]  # fmt: skip
    assert (score.token_accuracy, score.foreign_answers) == (1, 1)


@pytest.mark.slow
def test_a_run_works_without_its_file_and_resumes_only_with_the_same_lines(tmp_path, visit):
    file = write(tmp_path / "train.txt")
    run = train(tmp_path, "--data", file, *SMALL, "--steps", 1, "--embed_std", 1)
    write(file, SUMS[1:])
    for flags in ([], ["--data", file]):
        assert "has changed" in refused("train", "--resume", run, "--steps", 30, *flags)
    file.unlink()
    out = succeeds("test", "--ckpt", run, "--input", "99+99")
    assert "Truth:       not known" in out and "No score: " in out
    assert "give a file with --data" in refused("test", "--ckpt", run)
    opened = signal_task.open_run(run)
    moved = signal_task.open_run(run, data=write(tmp_path / "moved.txt"))
    assert moved.explain(100, clean="9+9", corrupted="1+2").pairs.tokens[:4] == [*"9+9="]
    succeeds("explore", "--ckpt", run, "--input", "99+99", "--out", tmp_path / "page.html")
    page = visit((tmp_path / "page.html").as_uri())
    page.wait_for_selector(".truth")
    assert page.inner_text(".truth") == "not known"
    assert page.inner_text(".prediction") == opened.generate("99+99")

    twin = shutil.copytree(run, tmp_path / "twin")
    succeeds("train", "--resume", twin, "--steps", 30, "--data", write(tmp_path / "moved.txt"))
    write(file)
    succeeds("train", "--resume", run, "--steps", 30)
    assert weights(run).equal(weights(twin))


def test_the_log_names_the_length_of_its_batch(tmp_path):
    out = succeeds("train", *TINY, "--min_len", 1, "--log_every", 1, "--savepath", tmp_path)
    run = tmp_path / "version_0"
    batches = batches_of(signal_task.open_run(run).config, 300)
    lengths = [batches[step][0].size(1) - 1 for step in range(30)]
    assert [length for _, length in curve(run, "train_length")] == lengths
    assert f"at length {lengths[-1]}  validation" in out


def test_ranges_of_lengths_and_the_mean_over_the_unseen(sums_run, tmp_path):
    assert scored_lengths(["41-500:10"]) == list(range(41, 501, 10))
    assert scored_lengths(["2, 5 - 7", 6]) == [2, 5, 6, 7]
    run = train(tmp_path, *TINY, "--task", "sort", "--pos_enc", "rotary")
    found = report("test", run, "--lengths", "3-6", "--samples", 50)
    tokens = [row["uniform"]["token_accuracy"] for row in found["lengths"] if row["length"] != 4]
    assert found["unseen_lengths"]["lengths"] == [3, 5, 6]
    assert found["unseen_lengths"]["token_accuracy"] == pytest.approx(mean(tokens))
    for bad, cause in [("9-3", "backwards"), ("1-9:0", "from 1"), ("1-5000", "1,000 lengths")]:
        assert cause in refused("test", "--ckpt", run, "--lengths", bad)


def test_an_option_shifts_the_inputs_unless_it_changes_the_model(
    registries, tmp_path, addition_run
):
    class Rare(Task):
        name, options = "rare", {"share": 0.5}

        def sample(self, rng, size, length):
            return (rng.random((size, length)) < self.options["share"]).astype(int)

        def label(self, tokens):
            return tokens.sum(1)

    run = signal_task.train(task=Rare, steps=2, hidden=8, heatmaps=0, savepath=tmp_path).path
    found = report("test", run, "--option", "share=0", "--samples", 50)
    assert [(x["count"], x["inputs"]) for x in found["per_count"]] == [(0, 1)]
    for option in ("reach=3", "coupled=false"):
        assert "change the model" in refused("test", "--ckpt", addition_run, "--option", option)


def test_blank_slots_hold_more_answers_than_there_are_inputs(registries, tmp_path, monkeypatch):
    monkeypatch.setattr("signal_task.plugins.LOADED", {})
    flags = "--task", "duplicate", "--plugin", ROOT / "examples/duplicate.py", "--pos_enc"
    sizes = "--max_len", 3, "--hidden", 32, "--heads", 2, "--steps", 300, "--pos_std", 0.3
    run = signal_task.open_run(train(tmp_path, *flags, *sizes))
    assert run.predict("ABC") == [0, 1, 2, 0, 1, 2] and run.tokens("ABC").symbols == [*"ABC□□□□□□"]
    score = run.evaluate()
    assert (score.inputs, score.errors, sum(score.confusion.values())) == (27, 0, 27 * 6)
    assert "Prediction:  C, A, B, C, A, B" in succeeds("test", "--ckpt", run.path, "--input", "CAB")
    assert run.explain(100).accuracy == 1


def test_the_example_goes_from_a_file_to_a_table_and_a_figure(tmp_path, monkeypatch):
    monkeypatch.setattr("signal_task.sweeps.running._apart_from_main", lambda _, *x: run_here(*x))
    runpy.run_path(ROOT / "examples/own_data.py")["study"](tmp_path, steps=2, seeds=1)
    with (tmp_path / "sweep/results.csv").open() as file:
        cells = [f"{100 * float(row['accuracy']):.1f}" for row in csv.DictReader(file)]
    assert f"| learned | {cells[2]} | {cells[3]} |" in (tmp_path / "sweep/table.md").read_text()
    latex = (tmp_path / "sweep/table.tex").read_text()
    assert (
        r"pos\_enc & num\_enc\_layers=1" in latex and rf"none & {cells[0]} & {cells[1]} \\" in latex
    )
    assert (tmp_path / "lens.png").stat().st_size > 5000


def test_a_file_is_a_sweeps_axis_and_a_changed_one_makes_new_runs(tmp_path):
    files = [str(write(tmp_path / name)) for name in ("a.txt", "b.txt")]
    (plan := tmp_path / "plan.yaml").write_text(json.dumps({"grid": {"data": files}}))
    before = [job.folder for job in plan_jobs(read_sweep(plan), tmp_path)]
    write(tmp_path / "b.txt", SUMS[1:])
    after = [job.folder for job in plan_jobs(read_sweep(plan), tmp_path)]
    assert before[0] == after[0] and len({*before, *after}) == 3


def test_a_users_text_stays_text_in_tables():
    assert r"| a\|b\<i\> | 1 ± 2 |" in as_markdown(["x", "y"], [["a|b<i>", "1 ± 2"]])
    assert r"5\% \& \textbackslash{}x & 1 $\pm$ 2" in as_latex(["x", "y"], [["5% & \\x", "1 ± 2"]])


@pytest.mark.parametrize(("odd", "words", "said"), [
    ("cafe\u0301", False, "line 3 spells é as U+0065 U+0301, and line 2 as U+00E9"),
    ("a\xa0b", False, "line 3 has a no-break space (U+00A0)"),
    ("a\u200bb", True, "line 3 has a zero width space"),
    ("a\xa0b", True, None),
    ("thé", False, None),
])  # fmt: skip
def test_symbols_that_look_alike_are_named_by_their_line(tmp_path, odd, words, said):
    file = write(tmp_path / "a.txt", [("a b", "1"), ("café", "1"), (odd, "1"), ("cab", "0")])
    flags = "--data", file, "--option", f"words={words}", "--steps", 1, "--savepath", tmp_path
    printed = succeeds("train", *flags, *SMALL)
    assert f"warning: {file}: {said}" in printed if said else "warning" not in printed
