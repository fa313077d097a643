"""Errors, logs and progress must speak Python's language, and reach Python's own stderr."""

import io
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import troupe
from troupe._keywords import NODE_FLAGS, with_keywords

FLAGS = {"model": "lr", "train": "customers.csv", "label": "churned", "threads": 1}


@pytest.fixture
def customers(here):
    here.run("troupe", "generate", "customers", "--rows", 500, "--output", "customers.csv")


@pytest.mark.parametrize(
    "message, reworded",
    [
        ("pass --max-bad-rows N", "pass max_bad_rows=N"),
        ("chose --model tabular --lr 1e-05, which", 'chose model="tabular" lr=1e-05, which'),
        ("leave out --model to have troupe choose", "leave out model= to have troupe choose"),
        ("pass --objective regression to", 'pass objective="regression" to'),
        ("--numeric: there is no column", "numeric: there is no column"),
        ("out --lowercase, --ngrams", "out lowercase=True, ngrams="),
        ("--continue needs --master", "continue_=True needs master="),
        ("pass --list-separator '|'", "pass list_separator='|'"),
        ("pass --columns a,b", 'pass columns="a,b"'),
        ('pass --ignore "--dim"', 'pass ignore="--dim"'),
        ("5 s (--pipe-timeout)", "5 s (pipe_timeout=)"),
        ("pass --set input.day_first=true", 'pass set={"input.day_first": True}'),
        ("--set input.label=a --l2: no", 'set={"input.label": "a --l2"}: no'),
    ],
)
def test_a_flag_becomes_a_keyword(message, reworded):
    assert with_keywords(message, [], frozenset()) == reworded


@pytest.mark.parametrize(
    "message",
    [
        r'the label "a \" --passes 2" is new',
        "the pipe command `tr --label x` failed",
        "days/a --label b.csv:3: the row is short",
        "name a folder that troupe train --output wrote",
        "start it with --shards 0 and --state",
    ],
)
def test_users_text_and_the_flags_of_other_commands_stay(message):
    assert with_keywords(message, [], NODE_FLAGS) == message


def test_an_error_names_keywords_and_keeps_the_users_text(here):
    Path("a --label b.csv").write_text("x,label\n" + "1.5,1\n2.5,0\n" * 30 + "--passes 2,0\n")
    with pytest.raises(troupe.Error) as raised:
        troupe.train("lr", "a --label b.csv")
    assert re.fullmatch(
        r'a --label b.csv:62: .*"--passes 2".*\n.* pass max_bad_rows=N', str(raised.value)
    )
    with pytest.raises(troupe.Error, match="try --label x$"):
        troupe.train("lr", "a --label b.csv", format="csv", pipe="echo try -''-label x >&2; false")


def test_an_unknown_keyword_gets_a_suggestion(customers):
    with pytest.raises(troupe.UsageError, match="^train has no argument batchsize\n.* batch_size"):
        troupe.train(**FLAGS, batchsize=3)
    with pytest.raises(troupe.UsageError, match="^evaluate has no argument epochs\n.*eval --help"):
        troupe.train(**FLAGS).evaluate("customers.csv", epochs=3)


def test_logs_go_to_pythons_stderr_at_the_chosen_level(customers, capfd, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    troupe.train(**FLAGS)
    assert re.search(r"^\d\d:\d\d:\d\d info: chose batch_size=4 ", stream.getvalue(), re.M)
    assert "\r" not in stream.getvalue()
    assert capfd.readouterr().err == ""

    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    troupe.set_log_level("warn")
    try:
        troupe.train(**FLAGS, admit_after=2, passes=2)
    finally:
        troupe.set_log_level("info")
    assert set(re.findall(r"^\S+ (\w+): ", stream.getvalue(), re.M)) == {"warning"}


def test_each_line_of_calls_on_several_threads_is_shown_once(customers, capsys):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: troupe.train(**FLAGS), range(6)))
    assert capsys.readouterr().err.count("these are the kinds of the columns") == 6


class NotebookStream(io.StringIO):
    """Stands in for Jupyter's stderr, and presses its stop button at the second bar."""

    __module__ = "ipykernel.iostream"
    is_stopped = False

    def flush(self):
        if self.getvalue().count("/1000000 [") == 2 and not self.is_stopped:
            self.is_stopped = True
            raise KeyboardInterrupt


def test_a_notebook_gets_a_bar_that_is_drawn_over_and_then_removed(customers, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := NotebookStream())
    with pytest.raises(KeyboardInterrupt):
        troupe.train(**FLAGS, passes=10**6)
    bars = re.findall(r"(pass \d+/1000000 \[[# ]+\] .*?)\r( *)\r", stream.getvalue())
    assert len(bars) == stream.getvalue().count("/1000000 [") >= 2
    assert all(len(bar) == len(blanks) for bar, blanks in bars)


def test_training_needs_no_stderr(customers, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert troupe.train(**FLAGS).summary["records_trained"] == 500
