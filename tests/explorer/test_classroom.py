"""Training in the page, in real headless Chromium."""

import json
import re
import shlex
import signal

import pytest
from browsing import PHONE, assert_shows_the_model, only_chromium, post, serving
from helpers import finish, saved_step, started, wait_for
from playwright.sync_api import expect

import signal_task
from signal_task.analysis.bounds import signal_limit
from signal_task.cli import parse
from signal_task.commands.flags import given_settings
from signal_task.explorer.bench import earlier_runs, preset
from signal_task.registry import MIXERS, built_in
from signal_task.runs.config_files import write_config
from signal_task.runs.folders import snapshots_of

pytestmark = pytest.mark.slow
GOOD = {"pos_enc": "learned", "num_enc_layers": 1, "heads": None}


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    savepath = tmp_path_factory.mktemp("classroom")
    with serving("--savepath", savepath) as url:
        yield url, savepath


def test_two_runs_side_by_side_and_the_command_that_repeats_one(classroom, visit):
    url, savepath = classroom
    page = visit(url, (1280, 720))
    seeing, blind = page.locator(".model").all()
    for card in (seeing, blind):
        card.locator(".train").dblclick()
        expect(card.locator(".cells")).to_be_visible()
    assert page.inner_text("#message") == ""
    page.reload()
    expect(seeing.locator(".outcome")).to_contain_text("Finished: 0 wrong of 177,147")
    expect(blind.locator(".outcome")).to_contain_text("Finished")
    score = signal_task.open_run(blind.locator("h2").inner_text()).evaluate()
    assert blind.locator(".outcome").inner_text() == f"Finished: {score}."
    assert 0.57 < score.accuracy <= signal_limit(10, 3, 1)[1] + 1e-9
    expect(blind.locator(".accuracy")).to_contain_text("order-blind limit 59.0%")
    expect(blind.locator(".accuracy figcaption")).to_contain_text("on a sample")
    expect(page.locator("#step")).to_have_text("training step 1000")
    for chart in (".cells", ".accuracy", ".loss"):
        expect(seeing.locator(chart)).to_be_in_viewport(ratio=1)
    assert_shows_the_model(page, 0, seeing.locator("h2").inner_text())

    words = shlex.split(seeing.locator(".command").inner_text())
    asked = parse(words[words.index("train") :])
    config = signal_task.load_config(asked.config, **given_settings(asked))
    assert config == signal_task.open_run(seeing.locator("h2").inner_text()).config
    assert config.savepath == str(savepath)


@only_chromium
def test_a_phone_starts_a_run_and_a_second_tab_stops_it(classroom, visit):
    phone = visit(classroom[0], PHONE).locator(".model").first
    for name, choice in [("pos_enc", "rotary"), ("num_enc_layers", "3"), ("heads", "2")]:
        phone.locator(f"[name={name}]").select_option(choice)
    phone.locator(".train").tap()
    expect(phone.locator(".cells")).to_have_count(6)
    expect(phone.locator(".limits")).to_contain_text("only offsets")
    phone.locator(".cells").last.scroll_into_view_if_needed()
    expect(phone.page.locator("#slider")).not_to_be_in_viewport()  # It would cover a map.
    other = visit(classroom[0]).locator(".model").first
    expect(other.locator("[name=pos_enc]")).to_have_value("rotary")
    other.locator(".stop").click()
    expect(phone.locator(".outcome")).to_contain_text("Stopped at step")
    step = saved_step(classroom[1] / phone.locator("h2").inner_text())
    assert f"step {step} of 1000 and saved" in phone.locator(".outcome").inner_text()


@pytest.mark.parametrize(("settings", "headers", "status"), [
    (GOOD | {"steps": 10**9}, {}, 400),
    (GOOD | {"num_enc_layers": 200}, {}, 400),
    (GOOD | {"heads": True}, {}, 400),
    (GOOD | {"mixer": "path", "pos_enc": "rotary"}, {}, 400),
    (GOOD, {"Origin": "http://other.example"}, 403),
    (GOOD, {"Content-Type": "text/plain"}, 415),
])  # fmt: skip
def test_nothing_starts_for_other_settings_or_another_site(classroom, settings, headers, status):
    url, savepath = classroom
    before = set(savepath.iterdir())
    assert post(url, "train", json.dumps({"model": 0, "settings": settings}), headers) == status
    assert set(savepath.iterdir()) == before


def test_a_run_outlives_its_server_and_a_refused_input_costs_only_the_answer(
    classroom, visit, tmp_path
):
    flags = "--savepath", tmp_path, "--input", "A" * 13
    with started("-m", "signal_task", "explore", "--port", 0, *flags) as process:
        page = visit(re.search(r"http://\S+", process.stdout.readline())[0])
        card = page.locator(".model").first
        card.locator(".train").click()
        expect(card.locator(".curves .accuracy")).to_be_visible()
        page.reload()
        expect(page.locator("#message")).to_contain_text("position table")
        expect(card.locator(".curves .accuracy")).to_be_visible()
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGTERM)  # a second signal must not cut the saving short
        result = finish(process)
    run = tmp_path / "version_0"
    assert result.code in (129, 143) and f"--resume {run}" in result.out and not result.err
    expect(page.locator("#message")).to_contain_text("does not answer")
    for dimmed in (page.locator("#letters"), card.locator(".outcome")):
        expect(dimmed).to_have_css("opacity", "0.35")
    step = saved_step(run)
    assert 0 < step < 1000
    url, savepath = classroom
    run = run.rename(savepath / "stopped")
    card = visit(url).locator(".model").nth(1)
    card.locator("[name=earlier]").select_option("stopped")
    expect(card.locator(".outcome")).to_have_text(f"Saved at step {step} of 1000.")
    expect(card.locator(".resume")).to_contain_text(f"--resume {run}")
    run.rename(tmp_path / "moved")
    card.locator(".continue").click()
    expect(card.page.locator("#message")).to_contain_text("no longer holds this run")
    (tmp_path / "moved").rename(run)
    layers = card.locator("[name=num_enc_layers]")
    own = layers.input_value()
    layers.select_option("5")
    card.locator(".continue").click()
    expect(card.locator(".outcome")).to_contain_text("Training")
    expect(layers).to_have_value(own)
    wait_for(lambda: max(snapshots_of(run)) > step)
    card.locator(".stop").click()
    expect(card.locator(".outcome")).to_contain_text("Stopped at step")


def test_a_folder_that_holds_a_new_run_is_described_by_the_new_settings(tmp_path):
    (checkpoint := tmp_path / "version_0/checkpoints/last.ckpt").parent.mkdir(parents=True)
    checkpoint.touch()
    for scheme in ("learned", "rotary"):
        write_config(tmp_path / "version_0/config.yaml", preset(pos_enc=scheme))
        assert [config.pos_enc for config in earlier_runs(tmp_path).values()] == [scheme]


def test_the_page_offers_every_mixer_and_trains_one(classroom, visit):
    card = visit(classroom[0]).locator(".model").nth(1)
    ours = [name for name, mixer in MIXERS.items() if built_in(mixer)]
    assert sorted(card.locator("[name=mixer] option").all_inner_texts()) == sorted(ours)
    card.locator("[name=positions]").uncheck()
    card.locator("[name=mixer]").select_option("delta_negative")
    card.locator(".train").click()
    expect(card.locator(".result")).to_contain_text("delta_negative are negative")
    expect(card.locator(".command")).to_contain_text("--mixer delta_negative")
    card.locator(".stop").click()
    expect(card.locator(".outcome")).to_contain_text("Stopped at step")
