import os
import shutil

os.environ["OMP_NUM_THREADS"] = "1"  # tests run side by side; set before torch is imported

import pytest
from helpers import ROOT, TINY, train
from playwright.sync_api import expect, sync_playwright

from signal_task.checkpoints import read_checkpoint


@pytest.fixture(scope="session")
def solved_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("solved"), "--config", ROOT / "configs/fast.yaml")


@pytest.fixture(scope="session")
def blind_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("blind"), "--steps", 300, "--hidden", 16, "--heads", 4)


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("tiny"), *TINY, "--pos_enc")


@pytest.fixture(scope="session")
def addition_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("addition"), "--config", "addition")


@pytest.fixture
def solved(solved_run):
    return read_checkpoint(solved_run)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page at a window size, with a touch screen if that is a phone's."""
    pages, errors = [], []

    def open_page(url, size=(1366, 768)):
        viewport = {"width": size[0], "height": size[1]}
        pages.append(page := browser.new_page(viewport=viewport, has_touch=min(size) < 500))
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        return page

    expect.set_options(timeout=60_000)
    yield open_page
    for page in pages:
        page.close()
    assert errors == []
