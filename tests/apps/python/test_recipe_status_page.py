"""Drives the status page in headless Chromium. TROUPE_SCREENSHOT names a file for its picture."""

import os
import re
import shutil
import signal
import urllib.request
from pathlib import Path

import pytest
import troupe

webdriver = pytest.importorskip("selenium.webdriver", reason="./run recipes installs it")
from selenium.webdriver.chrome.service import Service  # noqa: E402
from selenium.webdriver.support.ui import WebDriverWait  # noqa: E402

PROMTOOL = Path(troupe.__file__).parents[2] / "prometheus/usr/bin/promtool"
MARKUP = "<script>document.title='run'</script><img src=x>"


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    for flag in "headless=new", "disable-background-networking", "disable-component-update":
        options.add_argument(f"--{flag}")
    options.add_argument("--no-proxy-server")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*")
    options.add_argument("--window-size=1180,1100")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root with it.
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as chrome:
        yield chrome


def text_of(browser, selector):
    return browser.execute_script("return document.querySelector(arguments[0]).innerText", selector)


def shows(browser, selector, text):
    WebDriverWait(browser, 90).until(lambda _: text in text_of(browser, selector), f"no {text}")


def count_of(browser, selector):
    return len(browser.find_elements("css selector", selector))


def open_page(browser, job):
    address = next(line for line in job.stderr if "status page is at" in line).split()[-1]
    browser.get(address)
    return address


def test_the_page_follows_a_job_through_the_loss_of_a_trainer(here, browser):
    here.run("troupe", "generate", "clicks", "--rows", 400_000, "--output", "clicks.tsv")
    job = here.start(
        *("troupe", "launch", "--shards", 2, "--trainers", 2, "--http", f"{here.host}:0"),
        *("--model", "ctr-dnn", "--format", "criteo", "--train", "clicks.tsv", "--passes", 5),
        *("--state", "state", "--checkpoint-every", 2, "--memory", "256MiB"),
    )
    address = open_page(browser, job)
    shows(browser, "#state", "running")
    shows(browser, "#charts", "Records a second")
    worker = next(row for row in text_of(browser, "#nodes").splitlines() if "trainer" in row)
    pid = int(worker.split("\t")[2].split()[0])
    os.kill(pid, signal.SIGKILL)

    shows(browser, "#trees", "restarts: 1; it was killed by signal 9")
    shows(browser, "#departures", f"(pid {pid} on")
    # The curves go on, to ten seconds or more.
    WebDriverWait(browser, 90).until(
        lambda _: re.search(r"0:[1-5]|1:", text_of(browser, "#charts"))
    )
    assert count_of(browser, "#nodes tr") == 5
    assert count_of(browser, "#charts polyline") == 3
    assert text_of(browser, "#nodes").count("of 256.0 MiB") == 5
    assert re.search(r"\d", text_of(browser, "#figures"))
    assert "\N{EN DASH}" not in text_of(browser, "#figures")
    assert browser.get_log("browser") == []
    if "TROUPE_SCREENSHOT" in os.environ:
        browser.save_screenshot(os.environ["TROUPE_SCREENSHOT"])

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metrics = direct.open(address + "metrics").read().decode()
    assert 'troupe_process_restarts_total{process="worker' in metrics
    job.kill()
    shows(browser, "#trouble", "The job may have ended")
    if not PROMTOOL.exists():
        pytest.skip("there is no promtool; ./run recipes installs it")
    here.run(PROMTOOL, "check", "metrics", input=metrics)


def test_a_slot_and_a_file_named_like_markup_stay_text(here, browser):
    here.feed(MARKUP, "label")
    here.write("<script>", [[[i], [i % 2]] for i in range(100)])
    job = here.start(
        *("troupe", "train", "--model", "lr", "--feed", "data_feed.proto", "--train", "<script>"),
        *("--use-slots", "*", "--pipe", "cat; sleep 100", "--http", f"{here.host}:0"),
    )
    open_page(browser, job)
    shows(browser, "#doing", "<script>")
    shows(browser, "#input", MARKUP)
    assert count_of(browser, "body script, body img") == 0
    assert browser.title == "troupe"
