import os
import shutil
import zlib
from pathlib import Path

from signal_task.config.parts import load_built_in_parts

os.environ["OMP_NUM_THREADS"] = "1"  # tests run side by side; set before torch is imported

import pytest
from filelock import FileLock
from helpers import ROOT, TINY, train
from playwright.sync_api import expect, sync_playwright

from signal_task.checkpoints import read_checkpoint
from signal_task.registry import BY_SETTING

PATIENCE = int(os.environ.get("PAGE_MILLISECONDS", "60000"))
SLOW_TO_TRAIN = {"turing_run", "binary_run", "subtraction_run"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is slow if it needs such a run, as a fixture or by its name in a parameter."""
    for item in items:
        named = map(str, item.callspec.params.values()) if hasattr(item, "callspec") else []
        if SLOW_TO_TRAIN & {*item.fixturenames, *named}:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Gives the run that these flags train. All workers share it, so no test may change it.
    With SHARED_RUNS set to a folder, several calls of pytest share it too."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
    root = Path(os.environ.get("SHARED_RUNS", root))

    def run_of(*flags):
        savepath = root / f"shared_{zlib.crc32(repr(flags).encode())}"
        with FileLock(f"{savepath}.lock"):
            return savepath / "version_0" if savepath.exists() else train(savepath, *flags)

    return run_of


@pytest.fixture(scope="session")
def solved_run(trained):
    return trained("--config", ROOT / "configs/fast.yaml")


@pytest.fixture(scope="session")
def blind_run(trained):
    return trained("--steps", 300, "--hidden", 16, "--heads", 4)


@pytest.fixture(scope="session")
def tiny_run(trained):
    return trained(*TINY, "--pos_enc")


@pytest.fixture(scope="session")
def addition_run(trained):
    return trained("--config", "addition")


@pytest.fixture(scope="session")
def proved_run(trained):
    return trained("--config", "proved")


@pytest.fixture(scope="session")
def induction_run(trained):
    return trained("--config", "induction", "--steps", 500, "--snapshots", 4)


@pytest.fixture(scope="session")
def subtraction_run(trained):
    return trained("--config", "subtraction")


@pytest.fixture(scope="session")
def binary_run(trained):
    return trained("--config", "multiplication", "--option", "base=2")


@pytest.fixture(scope="session")
def turing_run(trained):
    return trained("--config", "busy_beaver", "--snapshots", 2)


@pytest.fixture(scope="session")
def remembering_runs(trained):
    flags = "--config", "remembering", "--steps", 500
    return [trained(*flags), trained(*flags, "--mixer", "path", "--pos_enc", "none")]


@pytest.fixture
def registries():
    """Forgets the tasks, schemes and models that a test defines."""
    load_built_in_parts()
    before = [*map(dict, BY_SETTING.values())]
    yield
    for registry, known in zip(BY_SETTING.values(), before, strict=True):
        registry.clear()
        registry.update(known)


@pytest.fixture
def solved(solved_run):
    return read_checkpoint(solved_run)


@pytest.fixture(scope="module")
def browser():
    """Chromium, or Firefox if PAGE_BROWSER says so. Both are the system's own."""
    name = os.environ.get("PAGE_BROWSER", "chromium")
    program = shutil.which(name) or (name == "chromium" and shutil.which("google-chrome"))
    if not program and not os.environ.get("CI"):
        pytest.skip(f"needs {name} on PATH")
    with sync_playwright() as playwright:
        channel = "moz-firefox" if name == "firefox" else None  # It needs no patched build.
        yield getattr(playwright, name).launch(executable_path=program, channel=channel)


@pytest.fixture
def visit(browser):
    """Opens a page at a window size, with a touch screen if that is a phone's."""
    pages, errors = [], []

    def open_page(url, size=(1366, 768)):
        viewport = {"width": size[0], "height": size[1]}
        pages.append(page := browser.new_page(viewport=viewport, has_touch=min(size) < 500))
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        return page

    expect.set_options(timeout=PATIENCE)
    yield open_page
    for page in pages:
        page.close()
    assert errors == []
