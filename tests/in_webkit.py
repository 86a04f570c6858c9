"""The written page in WebKit. `make test-browsers` runs this, and CI does not."""

import shutil

import pytest
from helpers import succeeds
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

import signal_task


@pytest.fixture(scope="module")
def driver():
    if not (program := shutil.which("WebKitWebDriver")):
        pytest.skip("needs WebKitWebDriver on PATH")
    opened = webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), webdriver.WebKitGTKService(program))
    with opened:
        print(opened.capabilities["browserName"], opened.capabilities["browserVersion"])
        yield opened


@pytest.mark.parametrize(("name", "text"), [
    ("solved_run", "CBABBAACBBA"), ("induction_run", "QRSTUVWHOPEXYZFH"),
    ("addition_run", "999999999957+68"), ("subtraction_run", "1000-1"), ("binary_run", "1101*111"),
])  # fmt: skip
def test_a_typed_input_gets_the_models_answer(request, driver, tmp_path, name, text):
    run = signal_task.open_run(request.getfixturevalue(name))
    succeeds("explore", "--ckpt", run.path, "--out", tmp_path / "page.html")
    driver.get((tmp_path / "page.html").as_uri())
    driver.execute_script("document.getElementById('sequence').select()")
    driver.find_element("id", "sequence").send_keys(text)
    expected = run.generate(text) if run.task.answer_kind.generated else str(run.predict(text)[0])

    def shown():
        return driver.execute_script(
            "const text = (x) => [...document.querySelectorAll(x)].map((y) => y.textContent);"
            "return [text('.letter').join(''), ...text('.prediction')]"
        )

    WebDriverWait(driver, 30).until(lambda _: shown() == [text, expected])
    assert driver.find_element("id", "message").text == ""
    assert driver.execute_script("return document.querySelector('canvas').clientWidth") > 100
    driver.find_element("css selector", "#tries button").click()
    WebDriverWait(driver, 30).until(lambda _: shown()[0] != text)
    driver.save_screenshot(tmp_path / "page.png")
