"""The written page's own forward pass and tasks against torch and Python, in real Chromium."""

from pathlib import Path

import numpy as np
import pytest
import torch
from browsing import assert_shows_the_model, shown_input
from helpers import ROOT, TINY, random_machine, refused, succeeds, train, untrained
from playwright.sync_api import expect

from signal_task import GridTask, record, registry
from signal_task.checkpoints import Checkpoint
from signal_task.config.settings import ENCODINGS, SETTINGS, names_in
from signal_task.errors import UserError
from signal_task.explorer import bundle, export
from signal_task.explorer.session import Session
from signal_task.explorer.working import FAINT
from signal_task.nn import decoders
from signal_task.tasks.chomsky.base import DrawnTask
from signal_task.tasks.skills.base import Skill

pytestmark = pytest.mark.slow
DRAWN = {name for name, task in registry.TASKS.items() if issubclass(task, DrawnTask)}
SKILLS = {name for name, task in registry.TASKS.items() if issubclass(task, Skill)}
IN_THE_PAGE = [name for name in registry.TASKS if name.startswith("chomsky_") and name not in DRAWN]
VARIANTS = [
    *({"pos_enc": name, "heads": 2, "num_enc_layers": 2, "max_len": 40} for name in ENCODINGS),
    {"pos_enc": "clipped", "causal": True, "options": {"reach": 3}, "log_length": True},
    {"pos_enc": "sinusoidal", "position_scale": 0.7, "position_base": 50, "hidden": 7},
    {"norm": "none", "activation": "gelu"},
    {"pos_enc": "rotary", "position_base": 9, "random_positions": 50, "norm": "pre"},
    {"pos_enc": "marker", "num_signals": 2, "readout": "sum", "mlp_ratio": 0, "dropout": 0.5},
    {"task": "counting", "readout": "sum", "round_gates": True, "num_enc_layers": 0},
    {"task": "difference", "mlp_ratio": 0.5},
    {"task": "histogram", "vocab_size": 30},
    {"task": "reverse", "pos_enc": "learned", "random_positions": 20},
    *({"task": name} for name in ("sort", "parity", "first_equals_last", "modular_addition")),
    {"task": "copy", "pos_enc": "learned", "heads": 2},
    {"task": "induction", "vocab_size": 8, "pos_enc": "rotary"},
    {"task": "addition", "pos_enc": "clipped", "heads": 2},
    {"task": "addition", "pos_enc": "sinusoidal", "options": {"coupled": False}},
    *({"task": name} for name in ("subtraction", "division", "running_parity", "even_pairs", "s5")),
    {"task": "cycle_navigation", "pos_enc": "rotary"},
    {"task": "machine", "options": {"table": str(ROOT / "examples/threes.yaml")}},
    {"task": "multiplication", "hidden": 6, "max_len": 3},
    {"machine": ROOT / "examples/add_one.yaml", "hidden": 6, "max_tokens": 60},
    {"task": "flip_flop", "mixer": "path,softmax", "pos_enc": "none"},
    {"task": "copy", "mixer": "path", "pos_enc": "learned", "conv": 4, "tie_embeddings": True},
    {"mixer": "path", "conv": 2},
    *({"task": name, "pos_enc": "ends", "max_len": 5} for name in IN_THE_PAGE),
]  # fmt: skip


@pytest.fixture
def opened(visit, tmp_path):
    def open_model(**settings):
        model, task = untrained(**settings)
        noise = torch.Generator().manual_seed(0)
        for weight in model.parameters():  # norms and biases start at 1 and 0
            weight.data += 0.05 * torch.randn(weight.shape, generator=noise)
        session = Session(
            [Checkpoint(Path("model.ckpt"), task.config, task, model, 1, {})], live=False
        )
        boot = session.boot(session.first_inputs([]))
        (tmp_path / "page.html").write_text(bundle.page(boot=boot), "utf-8")
        page = visit((tmp_path / "page.html").as_uri())
        page.wait_for_function("globalThis.backend")
        return page, session

    return open_model


@pytest.mark.parametrize("settings", VARIANTS, ids=lambda x: "-".join(map(str, x.values())))
def test_the_page_equals_torch_and_the_server(opened, settings):
    assert_equals_python(*opened(**settings))


def test_a_users_machine_a_grid_and_a_data_file_run_in_the_page(opened, registries, tmp_path):
    assert_equals_python(*opened(task=random_machine(1, symbols=12, inputs=2), max_len=4))
    parts = {"name": "grid", "values": ["a b", "c", "|"], "reads": [(0, -1), (-1, 1)]}
    grid = type("Grid", (GridTask,), parts | {"cell": lambda _, left, right: max(left, right)})
    assert_equals_python(*opened(task=grid, max_len=3, hidden=6))
    (tmp_path / "a.txt").write_text("".join(f"{x} <b>={x} {x}\n" for x in range(20)))
    page, session = opened(
        data=tmp_path / "a.txt", options={"words": True}, pos_enc="rotary", keep_lines=20, holdout=0
    )
    assert_equals_python(page, session)
    (found,) = page.evaluate("backend.run('<b> 7 7', null)")["models"]
    (expected,) = session.run("<b> 7 7")["models"]
    assert all(found[key] == expected[key] for key in ("written", "tokens", "truth"))


def dense(attention):
    rows = (row for heads in attention for head in heads for row in head)
    return np.array([[row.get(str(i), 0) for i in range(200)] for row in rows])


def assert_equals_python(page, session):
    task, rng = session.task, np.random.default_rng(0)
    short = max(2, task.shortest)
    drawn = [task.sample_balanced(rng, 1, n)[0] for n in (task.max_len, task.max_len, short)]
    for text in [*map(task.format, drawn), page.evaluate("backend.random().input")]:
        (found,), (expected,) = (
            page.evaluate("x => backend.run(x, null)", text)["models"],
            session.run(text)["models"],
        )
        assert (
            page.evaluate("x => backend.run(x, null)", text)["symbols"]
            == session.run(text)["symbols"]
        )
        rows = torch.tensor(task.answer_kind.rows(task.parse(text)[None]))
        logits = record(session.cards[0].model, rows)[0][0].numpy()
        assert np.array(found["logits"]) == pytest.approx(logits, abs=1e-4)
        for key, value in expected.items():
            if key == "own_attention":
                assert dense(found[key]) == pytest.approx(dense(value), abs=FAINT + 1e-4)
            elif key.endswith(("attention", "norms", "probabilities")) and value:
                assert np.array(found[key]) == pytest.approx(np.array(value), abs=1e-4), key
            else:
                assert found[key] == value, key
    expect(page.locator(".result")).not_to_be_empty()


def test_every_built_in_part_is_in_the_page_and_in_the_test_above(opened):
    page, _ = opened()

    def keys(module, name):
        return f"import('page/{module}.js').then((module) => Object.keys(module.{name}))"

    def ours(classes):
        return {
            name for name, kind in classes.items() if kind.__module__.startswith("signal_task.")
        }

    configs = [untrained(**x)[1].config for x in VARIANTS]
    assert set(page.evaluate(keys("model/schemes", "SCHEMES"))) == ours(registry.SCHEMES)
    assert {config.pos_enc for config in configs} == ours(registry.SCHEMES)
    assert {config.task for config in configs} | {"data"} | DRAWN | SKILLS == ours(registry.TASKS)
    assert tuple(page.evaluate(keys("model/mixers", "MIXERS"))) == export.MIXERS
    readouts = {name for name, kind in vars(decoders).items() if hasattr(kind, "loss")}
    assert set(page.evaluate(keys("model/forward", "DECODERS"))) == readouts
    for name in set(names_in("model")) - {"model", "qk_norm"}:  # The second gets stored answers.
        tried, choices = (
            {getattr(config, name) for config in configs},
            SETTINGS[name].metadata["allowed"],
        )
        assert len(tried) > 1 and tried >= {x for x in choices if isinstance(x, str)}, name


@pytest.mark.parametrize(("settings", "texts"), [
    ({"pos_enc": "learned"}, ["b a, ['C']", "B A*10", "B A*11", "AB<", "A", "", "A*9999999999"]),
    ({"task": "counting"}, ["'A', ' ', _b"]),
    ({"task": "modular_addition", "vocab_size": 31}, ["20, 15", "7*2", "31 1", "1 2 3"]),
    ({"task": "addition"}, [" 957 + 68 =", "007+5", "5+070", "-1+2", "1+2+3", "9" * 50 + "+1"]),
    ({"task": "multiplication", "hidden": 6}, ["95 × 8", "９x1=", "1*", "1234567*1"]),
    ({"task": "subtraction"}, ["5 - 07", "-5-1"]),
    ({"machine": ROOT / "examples/add_one.yaml", "hidden": 6, "max_tokens": 60},
     ["", "1@0", "1_ 0@", "@1@", "2"]),
    ({"regex": "ab*"}, ["", "a b"]),
    ({"task": "s5"}, ["a, r*3", "AX"]),
    ({"task": "induction"}, ["ABA", "ABC", "A"]),
    ({"task": "subtraction"}, ["5 − 7", "5–7=", "1 000-1", "5\u2003-7", "5--7"]),
    ({"task": "flip_flop"}, ["w1i0r", "w1r1", "w1r0r", "i1r", "w1x0r", "W1r"]),
    ({"task": "sort"}, ["A\u2003B\u3000C", "A*0B", "a*2*2"]),
])  # fmt: skip
def test_it_reads_and_refuses_what_the_server_does(opened, settings, texts):
    page, session = opened(**settings)
    for text in texts:
        found = page.evaluate("x => backend.run(x, null)", text)
        try:
            expected = session.run(text)
        except UserError as refusal:
            # The page's own message must have the same cause, and not be that of a failure.
            assert "could not run" not in found["error"], text
            for cause in ("unknown", "too short", "table", "this task takes", "earlier"):
                assert (cause in found["error"]) == (cause in str(refusal)), text
        else:
            assert [found[key] for key in ("input", "symbols")] == [
                expected["input"],
                expected["symbols"],
            ]


def test_a_student_types_any_input_offline(visit, solved_run, blind_run, tmp_path):
    out = tmp_path / "page.html"
    succeeds("explore", "--ckpt", solved_run, "--ckpt", blind_run, "--out", out)
    page, requests = visit("about:blank", (1280, 720)), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(out.as_uri())
    assert shown_input(page) == page.locator("#tries button").first.get_attribute("value")
    expect(page.locator(".map .legend").first).to_be_in_viewport(ratio=1)
    expect(page.locator(".cells").first).to_be_in_viewport(ratio=1)
    page.fill("#sequence", "c c a b c a b c c c a")
    assert_shows_the_model(page, 0, solved_run)
    page.locator(".find-wrong").nth(1).click()
    expect(page.locator(".verdict").nth(1)).to_contain_text("wrong")
    page.locator(".find-wrong").first.click()
    expect(page.locator("#message")).to_contain_text("None found")
    slopes = [
        np.polyfit(*np.array(x["answers"]).T, 1)[0] for x in page.evaluate("page.shown.mechanisms")
    ]
    assert slopes[0] > 0.5 > 0.25 > slopes[1] and page.locator(".own").count() == 2
    assert set(requests) <= {out.as_uri()}  # Firefox reports no request for a file.


def test_two_default_models_take_under_2_mb(tmp_path):
    run, out = train(tmp_path, "--steps", 1, "--pos_enc", "--heatmaps", 0), tmp_path / "page.html"
    succeeds("explore", "--ckpt", run, "--ckpt", run, "--out", out)
    assert out.stat().st_size < 2e6


def test_the_modulus_is_stated(opened):
    assert "modulo 7" in opened(task="modular_addition", vocab_size=7)[0].inner_text("#question")


def test_a_plugin_gets_stored_inputs_and_the_page_says_so(visit, tmp_path, monkeypatch):
    monkeypatch.setattr("signal_task.plugins.LOADED", {})
    plugin, out = ("--plugin", ROOT / "examples/repeats.py"), tmp_path / "page.html"
    run = train(tmp_path, *TINY, *plugin, "--task", "repeats", "--heads", 8)
    flags = "explore", "--ckpt", run, *plugin, "--out", out
    assert "MB" in refused(*flags, *["--input", "A*128"] * 50) and not out.exists()
    assert "stored inputs only" in succeeds(*flags, "--input", "ABAB", "--input", "AAAB")
    page = visit(out.as_uri())
    page.get_by_role("button", name="AAAB").click()
    expect(page.locator(".truth")).to_have_text("2")
    assert "cannot run a plugin" in page.inner_text("#question")


@pytest.mark.parametrize(("settings", "reason", "maps"), [
    ({"task": "copy", "mixer": "gru,gated_delta", "heads": 2, "num_enc_layers": 2},
     "the mixer gru", 2),
    ({"task": "addition", "mixer": "decay", "pos_enc": "none", "heads": 2}, "the mixer decay", 2),
    ({"qk_norm": True, "heads": 1}, "qk_norm", 1),
    ({"task": "cups"}, "this task's answers", 4),
])  # fmt: skip
def test_what_only_python_can_run_is_stored_and_drawn(opened, settings, reason, maps):
    page, _ = opened(**settings)
    expect(page.locator(".cells")).to_have_count(maps)
    text = page.inner_text("body")
    assert reason in page.inner_text("#question")
    assert ("gru has no attention weights" in text) == ("gru" in reason)
    signed = [x.startswith("−") for x in page.locator(".map .legend").all_text_contents()]
    assert signed == ["mixer" in settings] * maps and ("are negative" in text) == signed[0]
    assert not page.locator(".readers li").count()  # It would speak of shares.


def test_symbols_with_spaces_need_their_commas_only_if_there_is_doubt(opened, tmp_path):
    moves = "{coin: p, push bar: p, push: p, bar coin: p}"
    (tmp_path / "m.yaml").write_text(f"start: p\naccept: [p]\ntransitions: {{p: {moves}}}")
    page, session = opened(machine=tmp_path / "m.yaml")
    for text in ("coin, push bar", "coin push bar", "coin,push bar", " coin ,  push  bar"):
        found = page.evaluate("x => backend.run(x, null)", text)
        assert found["input"] == session.run(text)["input"] == "coin, push bar"
    assert "two ways" in page.evaluate("backend.run('push bar coin', null)")["error"]
    for text in ("push bar coin", "coin bar"):
        with pytest.raises(UserError, match="put a comma and a space between symbols"):
            session.run(text)
