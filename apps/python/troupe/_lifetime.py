"""Cleans up as a process ends, even in a multiprocessing worker, which does not run atexit."""

import atexit
import multiprocessing
import multiprocessing.util
import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from . import _native

# `ending` is set once this process has begun to close the package's objects.
ending = threading.Event()
_calls: dict[Any, None] = {}
os.register_at_fork(after_in_child=_calls.clear)


def at_exit(method: Callable[[], None]) -> None:
    """Calls `method` as this process ends, unless its object has been garbage-collected by then."""
    _calls[weakref.WeakMethod(method, lambda gone: _calls.pop(gone, None))] = None


def _finish() -> None:
    ending.set()
    methods = [weak() for weak in list(_calls)]
    # A WeakMethod that lives on into the interpreter's teardown can print a traceback there.
    _calls.clear()
    try:
        for method in reversed(methods):
            if method:
                _call_and_report(method)
    finally:
        _native.close_all()


def _call_and_report(method: Any) -> None:
    """Calls `method`, and prints its failure, which no code of the program could catch any more."""
    try:
        method()
    except Exception as error:
        owner = type(method.__self__).__name__
        print(f"troupe: as the program ended, a {owner} could not finish: {error}", file=sys.stderr)


def _finish_with_worker(_: object = None) -> None:
    # A negative priority makes `_finish` run after the worker's own children have ended.
    multiprocessing.util.Finalize(None, _finish, exitpriority=-1)


atexit.register(_finish)
multiprocessing.util.register_after_fork(_finish, _finish_with_worker)
if multiprocessing.parent_process() is not None:
    _finish_with_worker()
