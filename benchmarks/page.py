"""Times *Train* in a real Chromium, and takes the README's picture of the page."""

import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from statistics import median

from playwright.sync_api import Locator, Page, sync_playwright

ROUNDS = 5


def train(card: Locator, number: int) -> list[float]:
    """Seconds to the first picture, to 100% on the curve, and to the score on every input."""
    start, seconds = time.perf_counter(), []
    card.locator(".train").click()
    card = card.filter(has_text=f"version_{number}")
    for shown in (".cells", ".accuracy:has-text(': 100%')", ".outcome:has-text(' 0 wrong')"):
        while not card.locator(shown).count():  # wait_for would look only every half second
            if time.perf_counter() > start + 120:
                raise SystemExit(f"the page never showed {shown}")
            card.page.wait_for_timeout(50)
        seconds.append(time.perf_counter() - start)
    return seconds


def measure(page: Page) -> None:
    seeing, blind = page.locator(".model").all()
    rounds = [train(seeing, number) for number in range(ROUNDS)]
    names = "first picture", "100% on the curve", "0 wrong of every input"
    for name, seconds in zip(names, zip(*rounds, strict=True), strict=True):
        print(f"{name}: {median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})")
    blind.locator(".train").click()
    blind.locator(".outcome:has-text('Finished')").wait_for()
    page.wait_for_timeout(1000)
    page.screenshot(path="docs/images/explore.png")


def main() -> None:
    command = sys.executable, "-m", "signal_task", "explore", "--port=0", "--input=CBABBAACBBA"
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder)
        try:
            assert server.stdout
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1400, "height": 1000})
            page.goto(re.findall(r"http://\S+", server.stdout.readline())[0])
            measure(page)
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()


if __name__ == "__main__":
    main()
