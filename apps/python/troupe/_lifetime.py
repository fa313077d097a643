"""Cleans up as a process ends, even in a multiprocessing worker, which does not run atexit."""

import atexit
import multiprocessing
import multiprocessing.util
import os
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from . import _native

_calls: dict[Any, None] = {}
os.register_at_fork(after_in_child=_calls.clear)


def at_exit(method: Callable[[], None]) -> None:
    """Calls `method` as this process ends, unless its object has been garbage-collected by then."""
    _calls[weakref.WeakMethod(method, lambda gone: _calls.pop(gone, None))] = None


def _finish() -> None:
    with ExitStack() as stack:
        stack.callback(_native.close_all)
        for weak in list(_calls):
            if method := weak():
                stack.callback(method)
        # A WeakMethod that lives on into the interpreter's teardown can print a traceback there.
        _calls.clear()


def _finish_with_worker(_: object = None) -> None:
    # A negative priority makes `_finish` run after the worker's own children have ended.
    multiprocessing.util.Finalize(None, _finish, exitpriority=-1)


atexit.register(_finish)
multiprocessing.util.register_after_fork(_finish, _finish_with_worker)
if multiprocessing.parent_process() is not None:
    _finish_with_worker()
