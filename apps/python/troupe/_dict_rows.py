"""Writes rows that are dicts as JSON lines, which follow the same rules as a server's requests."""

import datetime
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import _native
from ._description import Description
from ._inputs import PREFIX
from ._scratch import ScratchFolder
from .errors import UsageError


def are_dicts(data: Any) -> bool:
    """Whether `data` is one row as a dict, or a list of such rows."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    return isinstance(first, Mapping)


def _plain(value: Any) -> object:
    """Returns what stands in JSON for a value that the json module does not know."""
    if type(value).__name__ in ("NAType", "NaTType") or value is np.ma.masked:
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value.astype(f"{value.dtype.char}8[us]").item()
    if isinstance(value, np.floating):
        return float(str(value))
    if isinstance(value, np.ndarray):
        return list(value) if value.ndim else value[()]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return os.fsdecode(value) if isinstance(value, bytes) else str(value)


def _lines_of(rows: Sequence[Any], model: Description) -> Iterator[str]:
    for number, row in enumerate(rows):
        where = f"row {number} (counting from 0)"
        if not isinstance(row, Mapping):
            raise UsageError(f"{where} has the type {type(row).__name__}\n  pass a list of dicts")
        try:
            text = json.dumps(row, default=_plain)
        except (TypeError, ValueError) as error:
            raise UsageError(f"{where}: {error}") from None
        if number == 0:
            # A file whose first rows lack the model's columns is taken for the wrong file. So the
            # first row starts by naming them all as missing, and its own values then replace those.
            names = (f"{json.dumps(name)}: null" for name in model.columns if name not in row)
            text = "{" + ", ".join(filter(None, [*names, text[1:-1]])) + "}"
        yield text + "\n"


@contextmanager
def as_json_lines(data: Any, model: Description) -> Iterator[str]:
    """Yields the path of a temporary file that holds a dict or a list of dicts."""
    if not _native.is_table_format(model.format):
        raise UsageError(
            f"the model reads files of the format {model.format}, and so cannot take dicts\n"
            "  pass such files, or train a model on a table"
        )
    rows, noun = ([data], "dict") if isinstance(data, Mapping) else (data, "list")
    scratch = ScratchFolder(PREFIX)
    try:
        with open(f"{scratch.path}/{noun}", "w") as file:
            file.writelines(_lines_of(rows, model))
        yield file.name
    finally:
        scratch.remove()
