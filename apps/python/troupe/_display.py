"""Shows a call's log lines and progress bar on sys.stderr, which a notebook puts below the cell."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_NOTEBOOK_COLUMNS = 100
_is_quiet = ContextVar("is_quiet", default=False)


@contextmanager
def quietly(is_quiet: bool) -> Iterator[None]:
    """Makes this thread's calls show only warnings and errors, if `is_quiet`."""
    token = _is_quiet.set(is_quiet)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def bar_columns() -> int:
    """Returns the width of the progress bar, or 0 where lines cannot be overwritten."""
    if _is_quiet.get():
        return 0
    if type(sys.stderr).__module__.startswith("ipykernel"):
        return _NOTEBOOK_COLUMNS
    try:
        columns = os.get_terminal_size(sys.stderr.fileno()).columns
    except (AttributeError, OSError, ValueError):
        return 0
    return columns - 1 if columns > 1 else 79


class Display:
    """Writes log lines, and keeps the progress bar below them."""

    def __init__(self, reword: Callable[[str], str]) -> None:
        self._reword = reword
        self._bar = ""

    def __call__(self, lines: list[tuple[float, str, bytes]], bar: bytes) -> None:
        log = "".join(
            self._line(when, level, text)
            for when, level, text in lines
            if not (_is_quiet.get() and level in ("debug", "info"))
        )
        # Notebooks know the carriage return, but not the terminal's code for erasing a line.
        erasure = f"\r{' ' * len(self._bar)}\r" if self._bar else ""
        self._bar = self._reword(bar.decode(errors="replace"))
        # A stderr that is missing or closed is no reason to stop training.
        with suppress(AttributeError, OSError, ValueError):
            sys.stderr.write(erasure + log + self._bar)
            sys.stderr.flush()

    def _line(self, when: float, level: str, text: bytes) -> str:
        message = self._reword(text.decode(errors="replace"))
        if level == "error":
            return f"troupe: {message}\n"
        return f"{time.strftime('%H:%M:%S', time.localtime(when))} {level}: {message}\n"
