"""The dashboard in Chromium, on a running job. WEIR_SCREENSHOTS names a directory to keep pictures of it in."""

import json
import os
import re
from pathlib import Path

import pytest
from monitoring import Watched

from driver import Weir, wait_until

TROUBLED = Path(__file__).parent / "troubled.c"
HOT_KEY = "<img src=x onerror=\"document.title='run'\">"


class Page:
    def __init__(self, browser, job):
        self.browser = browser
        self.job = job
        browser.get_log("browser")
        self.look("light", 1280)
        browser.get(f"http://{job.address}/")
        self.wait_for("#status", "Running")

    def look(self, scheme, width, height=900):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def evaluate(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).innerText")

    def wait_for(self, selector, pattern):
        return wait_until(lambda: re.search(pattern, self.text(selector), re.S), f"{pattern!r} in {selector}")

    def curve(self, chart, operator):
        lines = self.evaluate(f"Chart.getChart('{chart}').data.datasets.map((line) => [line.label, line.data])")
        return [point["y"] for point in dict(lines)[operator]]

    def wait_for_a_step(self):
        drawn = self.curve("size-curve", "products")
        wait_until(lambda: self.curve("size-curve", "products") != drawn, "the curve to move")

    def look_up(self, operator, *words):
        self.find(f"option[value={operator}]").click()
        for field, word in zip(self.browser.find_elements("css selector", "#lookup input"), words, strict=True):
            field.clear()
            field.send_keys(word)
        self.find("#lookup button").click()

    def keep_picture(self, name):
        if directory := os.environ.get("WEIR_SCREENSHOTS"):
            self.browser.save_screenshot(f"{directory}/{name}.png")


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory, shared_directory):
    weir = Weir(tmp_path_factory.mktemp("troubled"), shared_directory)
    options = ("-p", 2, "--checkpoint-dir", "state", "--checkpoint-interval", "2s", "--output", "out")
    try:
        yield Page(browser, Watched(weir, TROUBLED, *options, "--", "--hot", HOT_KEY))
    finally:
        weir.close()


def test_the_graph_shows_each_operator_with_its_rate(page):
    page.wait_for("#graph", r"orders\s+(19|20|21)(\.\d)?K/s read.*Backpressure.*totals.*products.*visits.*output")
    assert page.evaluate("document.querySelectorAll('#graph path').length") == 4


def test_curves_move_and_checkpoints_are_listed(page):
    sizes, keys = page.curve("size-curve", "products"), page.curve("keys-curve", "visits")
    wait_until(lambda: page.curve("size-curve", "products")[-1] > sizes[-1])
    wait_until(lambda: page.curve("keys-curve", "visits")[-1] > keys[-1])
    wait_until(lambda: page.curve("keys-curve", "totals")[-1] == 3005)
    page.wait_for("#snapshots", r"Checkpoint 2.*Checkpoint 1")
    page.find("#spans [data-seconds='86400']").click()
    page.wait_for_a_step()
    assert page.text("#spans [aria-pressed=true]") == "24 h"
    page.find("#spans [data-seconds='600']").click()


def test_the_hot_key_is_reported_as_text(page):
    share = page.wait_for("#findings", rf"Key '{re.escape(HOT_KEY)}' has (\d+)% of the records of 'totals'")[1]
    assert 30 <= int(share) <= 37
    assert HOT_KEY in page.text("#hottest") and HOT_KEY in page.job.running.stderr
    page.evaluate("document.querySelector('#hottest button').click()")
    assert json.loads(page.wait_for("#lookup-result", r"\{.*spent.*\}")[0])["key"] == HOT_KEY
    assert page.evaluate("document.querySelectorAll('main img').length") == 0


def test_a_key_is_looked_up(page):
    page.look_up("totals", "nobody")
    page.wait_for("#lookup-result", "has no state")
    page.look_up("visits", "sku-0", "soon")
    page.wait_for("#lookup-result", "'soon'")
    page.look_up("totals", "customer-7")
    page.wait_for("#lookup-result", r'"customer-7".*"spent": \d+00\b')


def test_the_button_takes_a_savepoint(page, weir):
    page.find("#savepoint input").send_keys("savepoints")
    page.find("#savepoint button").click()
    location = page.wait_for("#savepoint-result", r"Saved to (.*)")[1]
    assert "spent" in weir.command("state", "get", location, "customer-7").stdout
    page.wait_for("#snapshots", "Savepoint")


def test_the_leak_and_the_timestamp_in_a_key_are_reported_and_sound_state_is_not(page):
    page.wait_for("#findings", r"The state of 'products' has grown .* most of it in 'sales'.* memory is full in about")
    page.wait_for("#findings", "Nearly every record that reaches 'visits' has a new key")
    assert not re.search("(state of|reaches) 'totals'", page.job.running.stderr)
    assert "warning: The state of 'products' has grown" in page.job.running.stderr
    page.wait_for("#largest", r"products\s+sku-0\s")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 1280), ("light", 375), ("dark", 375)])
def test_it_fits_the_screen_in_either_theme(page, scheme, width):
    page.look(scheme, width)
    page.wait_for_a_step()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red < 128) == (scheme == "dark")
    page.look(scheme, width, page.evaluate("document.documentElement.scrollHeight"))
    page.wait_for_a_step()
    page.keep_picture(f"{scheme}-{width}")


def test_it_loads_nothing_from_elsewhere_and_has_no_errors(page):
    loaded = page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert loaded and all(url.startswith(f"http://{page.job.address}/") for url in loaded)
    assert [entry for entry in page.browser.get_log("browser") if "/state " not in entry["message"]] == []


def test_it_says_when_the_job_is_gone(page):
    page.look("light", 1280)
    page.job.running.stop()
    page.wait_for("#banner", r"The job is gone.*These figures are from \d")
    assert page.text("#status") == "Gone"
    page.evaluate("scrollTo(0, 0)")
    page.keep_picture("gone")
