"""The report in headless Chromium, opened as a file with nothing beside it."""

import json
import os
import select
import shutil
import subprocess

import pytest
from made_up_results import STUDY, make_results, make_sections

from outcouple.workflow.publish.figures.drawing import draw_design, draw_sweep
from outcouple.workflow.publish.report import render_report

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --remote-debugging-pipe"
MARKUP = '</pre><img src=x onerror="document.title=1"><script>document.title=2</script>'

pytestmark = [pytest.mark.skipif(not CHROMIUM, reason="no Chromium"), pytest.mark.xdist_group("browser")]


class Browser:
    """Speaks the DevTools protocol over the pipe that Chromium expects on descriptors 3 and 4."""

    def __init__(self, profile):
        flags = [*FLAGS.split(), f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.received, self.events, self.session = b"", [], {}

    def open(self, path):
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.call("Page.navigate", url=path.as_uri())
        while not self.evaluate("location.protocol == 'file:' && document.readyState == 'complete'"):
            pass

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while "id" not in (message := self._next()):
            self.events.append(message)
        return message["result"]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def close(self):
        self.process.terminate()
        self.process.communicate()

    def _next(self):
        while b"\0" not in self.received:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            block = self.process.stdout.read(1 << 16)
            assert block, "Chromium has ended"
            self.received += block
        message, _, self.received = self.received.partition(b"\0")
        return json.loads(message)


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    return make_results(
        tmp_path_factory.mktemp("study"),
        unconverged=[0],
        failed=[2],
        materials={**STUDY["materials"], MARKUP: {"n": 1.5}},
        sweep={"crystal.radius": ["90 nm", "130 nm", "100 nm", "110 nm"], "crystal.fill": [MARKUP]},
        figures={"formats": "png", "dpi": 50, "designs": 1},
    )


@pytest.fixture(scope="module")
def browser(solved, tmp_path_factory):
    drawn, page = tmp_path_factory.mktemp("drawn"), tmp_path_factory.mktemp("alone") / "report.html"
    draw_sweep(solved, drawn)
    draw_design(solved.results[1], make_sections(), solved.figures, drawn / "best")
    page.write_text(render_report(solved, [drawn, drawn / "best"]), encoding="utf-8")
    browser = Browser(tmp_path_factory.mktemp("profile"))
    try:
        browser.open(page)
        yield browser
    finally:
        browser.close()


def test_it_opens_with_the_answer(browser, solved):
    best = solved.results[1].summary
    text = browser.evaluate("document.body.firstElementChild.innerText")
    assert f"{best['top']:.4f} ± {best['top_error']:.4f} of the power in the unbounded host" in text
    assert f"{best['enhancement']:.3f} ± {best['enhancement_error']:.3f} times the light" in text
    assert "radius 130 nm" in text and "had not settled" in text and "grew without limit" in text


def test_it_says_each_thing_once(browser, solved):
    best, page = solved.results[1].summary, browser.evaluate("document.body.textContent")
    assert page.count("raise simulation.max_time") == page.count("grew without limit") == 1
    assert page.count(f"{best['top']:.4f} ± ") == 2  # and in its row of the table


def test_it_needs_nothing_else_and_raises_no_error(browser):
    widths = browser.evaluate("Array.from(document.images, image => image.naturalWidth)")
    assert len(widths) == 17 and all(widths)
    urls = [request["request"]["url"] for request in browser.seen("Network.requestWillBeSent")]
    assert [url.rpartition("/")[2] for url in urls if not url.startswith("data:")] == ["report.html"]
    assert not browser.seen("Runtime.exceptionThrown") and not browser.seen("Log.entryAdded")


def test_a_click_sorts_by_number_and_keeps_failed_designs_last(browser):
    def radii_after_click(column):
        browser.evaluate(f"document.querySelectorAll('#results-table th button')[{column}].click()")
        cells = "document.querySelectorAll('#results-table td:nth-child(2)')"
        return browser.evaluate(f"Array.from({cells}, cell => +cell.innerText)")

    assert radii_after_click(1) == [90, 100, 110, 130]
    assert radii_after_click(1) == [130, 110, 100, 90]
    assert radii_after_click(3) == [90, 110, 130, 100]
    assert radii_after_click(3) == [130, 110, 90, 100]


def test_a_link_opens_its_design(browser):
    browser.evaluate("document.querySelector('details').open = false")
    browser.evaluate("document.querySelector('#results-table a').click()")
    assert browser.evaluate("document.querySelector('details').open")


def test_a_users_text_stays_text(browser):
    assert browser.evaluate("document.querySelector('#results-table td:nth-child(3)').innerText") == MARKUP
    assert browser.evaluate("[document.title, document.scripts.length]") == ["study · outcouple", 1]


def test_it_shows_the_checks_and_what_reproduces_it(browser, solved):
    assert "fails in 1 of 3" in browser.evaluate("document.querySelector('#checks').innerText")
    assert browser.evaluate("document.querySelector('#study').textContent") == solved.text
    text = browser.evaluate("document.querySelector('#reproduce').innerText")
    assert "Some GPU" in text and "snakemake" in text


def test_it_fits_a_narrow_screen(browser):
    browser.call(
        "Emulation.setDeviceMetricsOverride", width=400, height=800, deviceScaleFactor=1, mobile=False
    )
    assert browser.evaluate("document.documentElement.scrollWidth") <= 400
