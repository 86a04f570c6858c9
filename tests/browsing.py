"""Serving the page, and reading it as a person would."""

import http.client
import json
import os
import re
import signal
from contextlib import contextmanager
from urllib.parse import urlsplit

import psutil
import pytest
import torch
from helpers import finish, started
from playwright.sync_api import expect

import signal_task

PHONE = 390, 844
only_chromium = pytest.mark.skipif(
    os.environ.get("PAGE_BROWSER") == "firefox",
    reason="Playwright cannot fake a touch screen in Firefox, or send a request elsewhere",
)


@contextmanager
def serving(*flags):
    with started("-m", "signal_task", "explore", "--port", 0, *flags) as process:
        url = re.search(r"http://\S+", process.stdout.readline())[0]
        assert [c.laddr.ip for c in psutil.Process(process.pid).net_connections()] == ["127.0.0.1"]
        yield url
        process.send_signal(signal.SIGINT)
        code, out, err = finish(process)
        assert (code, out, re.sub(r".*: \d+%\n", "", err)) == (130, "", "")  # apart from progress


def post(url, route, body, headers=()):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    headers = {"Content-Type": "application/json"} | dict(headers)
    connection.request("POST", f"/api/{route}?{urlsplit(url).query}", body, headers)
    reply = connection.getresponse()
    assert ("error" in json.load(reply)) == (reply.status != 200)
    return reply.status


def shown_input(page):
    expect(page.locator("#models")).not_to_have_attribute("aria-busy", "true")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return "".join(page.locator(".letter").all_inner_texts())


def point_at(chart, row, column, shape):
    """With a finger if the screen takes one. Returns the place in the window."""
    chart.evaluate("chart => chart.scrollIntoView({block: 'center'})")
    page, box = chart.page, chart.bounding_box()
    x = box["x"] + box["width"] * (column + 0.5) / shape[1]
    y = box["y"] + box["height"] * (row + 0.5) / shape[0]
    (page.touchscreen.tap if page.evaluate("navigator.maxTouchPoints") else page.mouse.move)(x, y)
    return x, y


def read_by_keyboard(chart, cells):
    chart.focus()
    values = []
    for _ in range(cells):
        values.append(float(chart.page.inner_text("#tip").split(": ")[1]))
        chart.page.keyboard.press("ArrowRight")
    return values


def assert_shows_the_model(page, index, checkpoint):
    text, card = shown_input(page), page.locator(".model").nth(index)
    tokens = torch.tensor([["ABC".index(letter) for letter in text]])
    logits, values = signal_task.record(signal_task.load(checkpoint), tokens)
    assert card.locator(".prediction").inner_text() == str(logits.argmax().item())
    assert card.locator(".truth").inner_text() == str(text[1:].count(text[0]))
    page.mouse.move(0, 0)
    for selector, expected in [
        (".distribution .bars", logits.softmax(-1)[0, 0]),
        (".strip", values["decoder.attention.weights"][0, -1, 0]),
        (".norms .bars", values["encoder.positions"].norm(dim=1)),
    ]:
        if expected.any():
            found = read_by_keyboard(card.locator(selector).last, len(expected))
            assert found == pytest.approx(expected.tolist(), abs=6e-4)
    for head, weights in enumerate(values["encoder.layers.0.attention.weights"][0]):
        point_at(card.locator(".cells").nth(head), 2, 7, weights.shape)
        where, value = page.inner_text("#tip").split(": ")
        assert where == f"2 ({text[2]}) attends to 7 ({text[7]})"
        assert float(value) == pytest.approx(weights[2, 7].item(), abs=6e-4)


def is_uncovered(element):
    """Whether a click on its middle would reach it, without any scrolling."""
    return element.evaluate("""element => {
        const box = element.getBoundingClientRect();
        const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
        return element.contains(top);
    }""")
