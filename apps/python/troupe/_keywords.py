"""Checks a call's keyword arguments, and rewords the command line's messages to name them."""

import difflib
import json
import re
from collections.abc import Iterable
from functools import cache

from . import _native
from .errors import UsageError

_COMMANDS = "train", "eval", "predict", "recommend", "explain", "export"
# With a master, these are flags of the cluster's nodes, which are started from a shell.
NODE_FLAGS = frozenset({"--state", "--memory", "--cache", "--cache-size"})

_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
# The parts of a message that stay as they are, because they are the user's text or shell commands.
_KEPT = [
    _QUOTED,
    r"`[^`]*`",
    r"its stderr ends with:(?s:.*)",
    r"(?<!\S)[^\s/\"`]*/[^:\n\"`]*:",
    r"\btroupe [a-z]+(?: --[a-z-]+(?: (?!--)\S+)?)+",
]
_SETTING = r"\A--set (?P<given>[^=\n]+=.*?)(?=: )|(?<!\S)--set (?P<advised>[\w.]+=[^\s;]+)"
_FLAG = r"(?<![^\s(])(?P<flag>--[a-z][a-z0-9-]*)(?![\w=/]|\.\w)"
_VALUE = rf"(?P<value> {_QUOTED}| '[^'\n]*'| (?!--)[\w.+-]*\w(?:[,:]\w+)*)?"
_NUMBER = r"-?\d+(\.\d+)?(e[-+]?\d+)?"


@cache
def _flags(command: str) -> dict[str, str]:
    """Maps each flag of `command` to what its help calls the value, which is "" for a switch."""
    flags = _native.flags(command).items()
    return {name: value for names, value in flags for name in names.split(",")}


@cache
def _choices() -> dict[str, list[str]]:
    """The words that are a flag's value, and not the rest of the sentence, when they follow it."""
    return {
        "--model": _native.model_names(),
        "--format": _native.format_names().split(", "),
        "--objective": ["binary", "multiclass", "regression"],
        "--mode": ["async", "sync", "geo"],
        "--quotes": ["double", "backslash", "none"],
        "--delimiter": ["tab"],
        "--pipe": ["xzcat"],
        "--row-type": ["float32", "float16", "int8"],
        "--tower": ["items", "users"],
        "--to": ["tsv", "npy", "word2vec", "counts", "onnx", "serving", "copy"],
    }


def _keyword(flag: str) -> str:
    return "continue_" if flag == "--continue" else flag.removeprefix("--").replace("-", "_")


def keywords_of(command: str) -> list[str]:
    return [_keyword(flag) for flag in _flags(command) if flag.startswith("--")]


def check_keywords(function: str, command: str, given: Iterable[str]) -> None:
    """Raises a UsageError if one of the keywords `given` is not a flag of `command`."""
    known = keywords_of(command)
    for name in given:
        if name.isupper() or _keyword("--" + name.rstrip("_")) in known:
            continue
        close = difflib.get_close_matches(name, known, 1)
        remedy = (
            f"did you mean {close[0]}?"
            if close
            else f"it takes the flags that `troupe {command} --help` lists, with _ in place of -"
        )
        raise UsageError(f"{function} has no argument {name}\n  {remedy}")


def _literal(text: str) -> str:
    """Writes a flag's value as Python code. A word in capitals is a placeholder, and stays."""
    if text in ("true", "false"):
        return text.title()
    if re.fullmatch(f"{_NUMBER}|[A-Z]+|'.*'", text):
        return text
    return json.dumps(text, ensure_ascii=False)


def _as_argument(match: re.Match[str], kept_flags: frozenset[str]) -> str:
    if setting := match["given"] or match["advised"]:
        key, _, value = setting.partition("=")
        return f'set={{"{key}": {_literal(value)}}}'
    flag, rest = match["flag"], match["value"] or ""
    known = [_flags(command)[flag] for command in _COMMANDS if flag in _flags(command)]
    if not known or flag in kept_flags:
        return match[0]
    name, word, after = _keyword(flag), rest[1:], match.string[match.end() :]
    if not rest and after.startswith(":"):
        return name
    if not known[0]:
        return f"{name}=True{rest}"
    is_value = re.fullmatch(rf"{_NUMBER}|[A-Z:]+|'.*'|\w+(,\w+)+", word)
    if word.startswith('"'):
        return f"{name}={word}"
    if is_value or word in _choices().get(flag, []):
        return f"{name}={_literal(word)}"
    # The keyword is one character shorter than the flag, so a table's column needs one more space.
    return f"{name}={rest}" + (" " if not rest and after.startswith("  ") else "")


def with_keywords(message: str, users_texts: Iterable[str], kept_flags: frozenset[str]) -> str:
    """Rewrites the flags in `message`, so that --max-bad-rows N becomes max_bad_rows=N.

    Whatever is in quotes stays as it is, and so do `users_texts` and `kept_flags`.
    """
    if "--" not in message:
        return message
    own = [text for text in users_texts if re.search("--[a-z]", text) and text in message]
    kept = [re.escape(text) for text in sorted(own, key=len, reverse=True)] + _KEPT
    pattern = "|".join([_SETTING, *kept, _FLAG + _VALUE])
    return re.sub(pattern, lambda match: _as_argument(match, kept_flags), message)
