"""Runs a command for one of the package's functions, in the terms of a Python program."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from . import _native
from ._arguments import flags_of
from ._description import Description
from ._display import Display, bar_columns
from ._inputs import with_files, without_paths
from ._keywords import NODE_FLAGS, check_keywords, with_keywords
from .errors import Error


class Call:
    """A command with its flags. Its messages name keywords and data, and not flags and files."""

    def __init__(self, command: str) -> None:
        self._command = command
        self.flags: dict[str, list[bytes]] = {}
        self.display = Display(self.reword)

    def reword(self, message: str) -> str:
        texts = (os.fsdecode(word) for words in self.flags.values() for word in words)
        kept = NODE_FLAGS if "--master" in self.flags else frozenset()
        return with_keywords(without_paths(message), texts, kept)

    def run(self) -> bytes:
        """Runs the command, and returns what it prints."""
        return _native.call(self._command, self.flags, self.display, bar_columns())

    def run_for_json(self) -> dict[str, Any]:
        self.flags["--json"] = []
        printed: dict[str, Any] = json.loads(self.run())
        if "warnings" in printed:
            printed["warnings"] = [self.reword(warning) for warning in printed["warnings"]]
        return printed


@contextmanager
def calling(
    function: str,
    command: str,
    options: Mapping[str, Any],
    describe_model: Callable[[], Description | None],
) -> Iterator[Call]:
    """Prepares `command` with the `options` of a Python function, and rewords its errors.

    `describe_model` describes the model that will read the data, or returns None for a new model.
    """
    given = (name for name, value in options.items() if value is not None and value is not False)
    check_keywords(function, command, given)
    call = Call(command)
    with ExitStack() as stack:
        try:
            call.flags = flags_of(with_files(options, describe_model, command != "predict", stack))
            yield call
        except Error as error:
            error.args = (call.reword(str(error)),)
            raise
