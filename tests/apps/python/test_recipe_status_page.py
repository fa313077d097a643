"""Drives the status page and a model's report in headless Chromium."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.request
from datetime import datetime
from pathlib import Path

import pytest
import troupe

webdriver = pytest.importorskip("selenium.webdriver", reason="./run recipes installs it")
from selenium.webdriver.chrome.service import Service  # noqa: E402
from selenium.webdriver.support.ui import WebDriverWait  # noqa: E402

PROMTOOL = Path(troupe.__file__).parents[2] / "prometheus/usr/bin/promtool"
MARKUP = "<script>document.title='run'</script><img src=x>"
MAKE_CERTIFICATES = Path(__file__).parents[3] / "config/deploy/make-certificates"
CLICKS = "--model", "lr", "--format", "criteo", "--train", "clicks.tsv"
# A job with these flags reads its input, and then waits until the file `go` exists.
GATED = "--pipe", "cat; until test -e go; do sleep 0.1; done"


def chromium(preferences=None):
    options = webdriver.ChromeOptions()
    for flag in "headless=new", "disable-background-networking", "disable-component-update":
        options.add_argument(f"--{flag}")
    options.add_argument("--no-proxy-server")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*")
    options.add_argument("--window-size=1180,1100")
    options.add_experimental_option("prefs", preferences or {})
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root with it.
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


@pytest.fixture(scope="module")
def shared_browser():
    with chromium() as chrome:
        yield chrome


@pytest.fixture
def browser(shared_browser):
    yield shared_browser
    shared_browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    shared_browser.get("about:blank")
    shared_browser.get_log("browser")


def text_of(browser, selector):
    return browser.execute_script("return document.querySelector(arguments[0]).innerText", selector)


def wait_for(browser, condition, what):
    return WebDriverWait(browser, 90, poll_frequency=0.1).until(lambda _: condition(), f"no {what}")


def shows(browser, selector, text):
    wait_for(browser, lambda: text in text_of(browser, selector), text)


def figure(browser, name):
    """Returns the value of one of the page's figures, and the note below it."""
    tiles = browser.execute_script(
        "return [...document.querySelectorAll('#figures div')]"
        ".map((tile) => [...tile.children].map((part) => part.textContent))"
    )
    return next((tile[1:] for tile in tiles if tile[0] == name), ["", ""])


def style_of(browser, selector, name):
    script = "return getComputedStyle(document.querySelector(arguments[0]))[arguments[1]]"
    return browser.execute_script(script, selector, name)


def is_red(browser, selector):
    red, green, blue = map(int, re.findall(r"\d+", style_of(browser, selector, "color")))
    return red > 1.5 * max(green, blue)


def use_phone(browser):
    screen = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)


def too_wide_for_phone(browser):
    return browser.execute_script(
        "return [...document.querySelectorAll('body *')]"
        ".filter((part) => part.getBoundingClientRect().right > 360).map((part) => part.outerHTML)"
    )


def fetch(address):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(address).read().decode()


def generate(here, name="clicks.tsv", rows=2000, seed=1):
    here.run("troupe", "generate", "clicks", "--rows", rows, "--seed", seed, "--output", name)


def count_of(browser, selector):
    return len(browser.find_elements("css selector", selector))


def open_page(browser, job):
    address = next(line for line in job.stderr if "status page is at" in line).split()[-1]
    browser.get(address)
    return address


def start_cluster(here, browser, *master_flags):
    """Starts a master, a shard and a worker. Returns the page, the master's flag and the shard."""
    address = f"{here.host}:7000"
    master = here.start(
        *("troupe", "node", "--role", "master", "--listen", address, "--http", f"{here.host}:0"),
        *master_flags,
    )
    flag = f"--master={address}"
    shard = here.start("troupe", "node", "--role", "shard", "--rank", 0, flag)
    here.node("--role", "feeder,trainer", "--threads", 1, "--allow-pipe", flag)
    return open_page(browser, master), flag, shard


def test_the_page_follows_a_job_through_the_loss_of_a_trainer(here, browser):
    generate(here, rows=400_000)
    job = here.start(
        *("troupe", "launch", "--shards", 2, "--trainers", 2, "--http", f"{here.host}:0"),
        *("--model", "ctr-dnn", "--format", "criteo", "--train", "clicks.tsv", "--passes", 50),
        *("--state", "state", "--checkpoint-every", 2, "--memory", "256MiB"),
    )
    address = open_page(browser, job)
    shows(browser, "#state", "running")
    shows(browser, "#charts", "Records a second")
    wait_for(browser, lambda: re.search(r"0:[1-5]|1:", text_of(browser, "#charts")), "ten seconds")
    assert text_of(browser, "#notices") == ""
    assert re.fullmatch(r"pass \d+", text_of(browser, "#doing"))
    worker = next(row for row in text_of(browser, "#nodes").splitlines() if "trainer" in row)
    pid = int(worker.split("\t")[2].split()[0])
    os.kill(pid, signal.SIGKILL)

    shows(browser, "#notices", f"(pid {pid} on")
    assert browser.find_element("id", "notices").rect["y"] < 100
    shows(browser, "#trees", "restarts: 1; it was killed by signal 9")
    shows(browser, "#departures", f"(pid {pid} on")
    wait_for(browser, lambda: text_of(browser, "#nodes").count("of 256") == 5, "new worker")
    assert count_of(browser, "#nodes tr") == 5
    assert count_of(browser, "#charts polyline") == 3
    assert text_of(browser, "#nodes").count("of 256.0 MiB") == 5
    assert re.search(r"\d", text_of(browser, "#figures"))
    # A pass has no speed until its first report has come.
    wait_for(browser, lambda: "\N{EN DASH}" not in text_of(browser, "#figures"), "full figures")
    assert browser.get_log("browser") == []
    use_phone(browser)
    assert text_of(browser, "#nodes").count("working") == 5
    assert too_wide_for_phone(browser) == []

    metrics = fetch(address + "metrics")
    assert 'troupe_process_restarts_total{process="worker' in metrics
    before = datetime.now().replace(microsecond=0)
    job.kill()
    shows(browser, "#state", "contact lost")
    stated = re.match(r"Contact lost at .*(\d\d:\d\d:\d\d)", text_of(browser, "#trouble"))
    lost = datetime.strptime(stated[1], "%H:%M:%S")
    assert (lost - before).seconds <= (datetime.now() - before).seconds
    assert float(style_of(browser, "#figures", "opacity")) < 0.5
    if not PROMTOOL.exists():
        pytest.skip("there is no promtool; ./run recipes installs it")
    here.run(PROMTOOL, "check", "metrics", input=metrics)


def test_the_page_of_a_stream_shows_its_scores_and_lag_instead_of_its_progress(here, browser):
    here.run("mkdir", "inbox")
    generate(here, "inbox/first.tsv")
    job = here.start(
        *("troupe", "train", "--model", "lr", "--format", "criteo", "--train", "inbox", "--watch"),
        *("--state", "state", "--checkpoint-every", 0.2, "--http", f"{here.host}:0"),
    )
    address = open_page(browser, job)
    wait_for(browser, lambda: "last 2,000 records" in figure(browser, "Recent scores")[1], "scores")
    wait_for(browser, lambda: figure(browser, "Lag")[0] == "0.0 s", "end of the lag")
    wait_for(browser, lambda: re.match(r"\d", figure(browser, "Model age")[0]), "model age")
    assert figure(browser, "Recent scores")[0].startswith("AUC 0.")
    assert figure(browser, "Progress") == ["", ""]
    assert style_of(browser, "#progress", "display") == "none"

    here.run("mv", "inbox", "elsewhere")
    shows(browser, "#notices", "The source cannot be reached")
    assert browser.get_log("browser") == []
    use_phone(browser)
    assert too_wide_for_phone(browser) == []
    metrics = fetch(address + "metrics")
    assert "\ntroupe_stream_source_failing 1" in metrics
    if not PROMTOOL.exists():
        pytest.skip("there is no promtool; ./run recipes installs it")
    here.run(PROMTOOL, "check", "metrics", input=metrics)


def test_the_first_validation_of_many_is_the_start_of_the_job(here, browser):
    generate(here)
    generate(here, "valid.tsv", rows=20_000)
    endless = 'cat; while [[ $TROUPE_FILE = *valid* ]] && cat "$TROUPE_FILE"; do sleep 0.2; done'
    job = here.start(
        *("troupe", "train", *CLICKS, "--valid", "valid.tsv", "--passes", 200),
        *("--pipe", f"sleep 0.5; {endless}", "--http", f"{here.host}:0"),
    )
    open_page(browser, job)
    wait_for(browser, lambda: "validation 99%" in figure(browser, "Progress")[1], "validation")
    assert figure(browser, "Progress") == ["0%", "pass 1 of 200, validation 99%"]
    # Each of the other 199 passes sleeps for half a second.
    parts = reversed(figure(browser, "Time left")[0].split(":"))
    assert sum(int(part) * 60**i for i, part in enumerate(parts)) >= 99

    # Selected text stays selected, whether or not it would change, and the rest goes on.
    for selector in "#input", "#figures div:nth-child(4) dd":
        select = "getSelection().selectAllChildren(document.querySelector(arguments[0]))"
        browser.execute_script(select, selector)
        selected = browser.execute_script("return getSelection().toString()")
        assert selected
        for _ in range(2):
            left = figure(browser, "Time left")
            wait_for(browser, lambda old=left: figure(browser, "Time left") != old, "refresh")
        assert browser.execute_script("return getSelection().toString()") == selected


def test_a_finished_job_leaves_its_result_on_the_page_and_in_its_report(here, browser):
    for seed, name in enumerate(["clicks.tsv", "valid.tsv", "test.tsv"], 1):
        generate(here, name, seed=seed)
    Path("empty.tsv").touch()
    job = here.start(
        *("troupe", "train", *CLICKS, "empty.tsv", "--valid", "valid.tsv", "--test", "test.tsv"),
        *("--passes", 200, "--lr", 0.5, *GATED, "--output", "model", "--json"),
        *("--http", f"{here.host}:0"),
    )
    open_page(browser, job)
    shows(browser, "#doing", "pass 1")
    Path("go").touch()
    summary = json.loads(job.communicate()[0])
    assert summary["best_pass"] < summary["passes"]

    shows(browser, "#trouble", "Contact lost at")
    assert text_of(browser, "#state") == "finished"
    assert figure(browser, "Kept")[0] == f"pass {summary['best_pass']}"
    assert figure(browser, "Validation")[0] == f"AUC {summary['valid']['auc']:.4f}"
    assert figure(browser, "Test")[0] == f"AUC {summary['test']['auc']:.4f}"
    assert re.search(r"\d", figure(browser, "Duration")[0])
    assert f"model, with digest {summary['model_digest']}" in text_of(browser, "#result")
    assert "empty.tsv: the " in text_of(browser, "#result")
    assert f"validation {summary['valid']['loss']:.3f}" in text_of(browser, "#charts figcaption")
    legend = ["training", "validation", f"kept: pass {summary['best_pass']}", "discarded"]
    assert text_of(browser, "#charts .legend").splitlines() == legend
    assert style_of(browser, "#figures", "opacity") == "1"

    browser.get("about:blank")
    browser.get_log("browser")
    browser.get(Path("model/report.html").resolve().as_uri())
    assert f"AUC\t{summary['test']['auc']:.4f}" in text_of(browser, "#scores")
    assert "empty.tsv: the " in text_of(browser, "#warnings")
    assert count_of(browser, "#curves path.line") == 2
    assert count_of(browser, "#calibration td") == 20
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []
    use_phone(browser)
    assert too_wide_for_phone(browser) == []


def test_a_failure_stays_in_view_while_the_next_job_runs(here, browser):
    generate(here)
    page, master, shard = start_cluster(here, browser)
    here.start("troupe", "train", *CLICKS, master, "--pipe", f"{GATED[1]}; echo bad row")
    shows(browser, "#doing", "pass 1")
    here.start("troupe", "train", *CLICKS, master, "--passes", 1_000_000)
    shows(browser, "#figures", "jobs waiting: 1")
    Path("go").touch()
    shows(browser, "#notices", "Job 1 failed")
    shows(browser, "#state", "running")
    for selector in "#notices .failed", "#jobs p.failed":
        assert "--max-bad-rows" in text_of(browser, selector)
        assert is_red(browser, selector)
    assert text_of(browser, "#ended") == "1 failed"

    shard.kill()
    shows(browser, "#state", "failed")
    assert is_red(browser, "#state")
    assert "Job 2 failed" in text_of(browser, "#notices")
    assert "with --state it would have gone on" in text_of(browser, "#notices")
    assert "waiting for shard" not in text_of(browser, "body")

    here.start("troupe", "node", "--role", "shard", "--rank", 0, master)
    here.run("troupe", "train", *CLICKS, master)
    shows(browser, "#ended", "1 finished, 2 failed")
    assert "\ntroupe_last_job_failed 0" in fetch(page + "metrics")
    assert "\ntroupe_jobs_failed_total 2" in fetch(page + "metrics")


def test_a_cancelled_job_has_no_checkpoint(here, browser):
    generate(here)
    _, master, _ = start_cluster(here, browser, "--state", "state")
    here.start("troupe", "train", *CLICKS, master, *GATED)
    wait_for(browser, lambda: "ago" in figure(browser, "Last checkpoint")[0], "checkpoint")
    here.run("troupe", "cancel", master)
    shows(browser, "#notices", "Job 1 was cancelled")
    assert text_of(browser, "#state") == "cancelled"
    assert figure(browser, "Last checkpoint") == ["none", ""]


def test_a_stalled_pipe_is_named_and_names_like_markup_stay_text(here, browser):
    here.feed(MARKUP, "label")
    here.write("<script>", [[[i], [i % 2]] for i in range(20_000)])
    job = here.start(
        *("troupe", "train", "--model", "lr", "--feed", "data_feed.proto", "--train", "<script>"),
        *("--use-slots", "*", *GATED, "--output", "<img src=x>", "--http", f"{here.host}:0"),
    )
    open_page(browser, job)
    shows(browser, "#notices", "its feeder is reading <script>")
    assert text_of(browser, "#state") == "stalled"
    assert re.match(r"No progress for \d\d seconds", text_of(browser, "#notices"))
    assert "(<script>, through the pipe command)" in text_of(browser, "#notices")
    assert figure(browser, "Records a second")[0] == "0"
    assert figure(browser, "Time left")[0] == "unknown"
    shows(browser, "#input", MARKUP)
    Path("go").touch()
    shows(browser, "#result", "<img src=x>")
    assert text_of(browser, "#notices") == ""
    assert count_of(browser, "body script, body img") == 0
    assert browser.title == "troupe"

    assert job.wait() == 0
    browser.get(Path("<img src=x>/report.html").resolve().as_uri())
    assert MARKUP in text_of(browser, "#columns")
    assert "<script>" in text_of(browser, "#job")
    assert count_of(browser, "script, img") == 0


def test_the_page_works_over_tls_with_a_client_certificate(here, request, monkeypatch):
    # troupe uses TLS only beyond loopback, so this test runs itself in a network of its own.
    if "IN_OWN_NETWORK" not in os.environ:
        if subprocess.run(["unshare", "-rn", "true"]).returncode != 0:
            pytest.skip("network namespaces are not allowed here")
        monkeypatch.setenv("IN_OWN_NETWORK", "1")
        own = sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--basetemp", "inner"
        script = 'ip link set lo up && "$@" >&2'
        here.run(
            "unshare", "-rn", "sh", "-c", script, "-", *own, f"{__file__}::{request.node.name}"
        )
        return

    flags = here.run(MAKE_CERTIFICATES, "tls").split()
    generate(here)
    job = here.start("troupe", "train", *CLICKS, *GATED, "--http", "0.0.0.0:8443", *flags)
    assert "https://" in next(line for line in job.stderr if "status page is at" in line)
    # Chromium takes its authorities and its own certificates from this database.
    monkeypatch.setenv("HOME", os.getcwd())
    Path(".pki/nssdb").mkdir(parents=True)
    database = "-d", "sql:.pki/nssdb"
    here.run("certutil", *database, "-N", "--empty-password")
    here.run("certutil", *database, "-A", "-n", "troupe", "-t", "C,,", "-i", "tls/ca.pem")
    page = "https://127.0.0.1:8443"
    choice = {f"{page},*": {"setting": {"filters": [{}]}}}
    preferences = {
        "profile": {"content_settings": {"exceptions": {"auto_select_certificate": choice}}}
    }
    with chromium(preferences) as stranger:
        stranger.get(page)
        assert text_of(stranger, "body").strip() == "a client certificate is required"

    here.run(
        *("openssl", "pkcs12", "-export", "-in", "tls/node.pem", "-inkey", "tls/node.key"),
        *("-passout", "pass:", "-out", "browser.p12"),
    )
    here.run("pk12util", *database, "-i", "browser.p12", "-W", "")
    with chromium(preferences) as trusted:
        trusted.get(page)
        shows(trusted, "#doing", "pass 1")
        Path("go").touch()
        shows(trusted, "#state", "finished")
        assert figure(trusted, "Records trained")[0] == "2,000"
