"""Writes columns of NumPy arrays, pandas arrays or Python objects to a table file."""

import datetime
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from .errors import UsageError

_EPOCH = datetime.datetime(1970, 1, 1)
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_LISTS = list, tuple, set, frozenset, np.ndarray


def _simple_value(value: Any) -> object:
    """Returns None, text, a bool, a number, or a time as a tuple of seconds and nanoseconds."""
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        values, missing, ticks = _native_column(np.array([value]))
        if not ticks:
            return float(values[0])
        seconds, rest = divmod(int(values[0]), ticks)
        return None if np.any(missing) else (seconds, rest * (10**9 // ticks))
    if isinstance(value, datetime.datetime):
        since = value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or datetime.timedelta())
        nanoseconds = since.microseconds * 1000 + getattr(value, "nanosecond", 0)
        return since.days * 86400 + since.seconds, nanoseconds
    if isinstance(value, datetime.date):
        return (value - _EPOCH.date()).days * 86400, 0
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, np.floating):
        # A float32 keeps its own shortest digits, so that 0.1 does not become 0.10000000149.
        return float(str(value))
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, float | bytes):
        return value
    return str(value).encode(errors="backslashreplace").decode()


def _simplify(value: Any) -> object:
    """Turns an object that the native module cannot read into a simple value or a list of them."""
    if not isinstance(value, _LISTS):
        return _simple_value(value)
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    return [_simple_value(item) for item in (value.flat if hasattr(value, "flat") else value)]


def _native_column(values: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None, int]:
    """Returns a column's values, which of them are missing, and for times the ticks in a second."""
    missing = None
    if isinstance(values, np.ma.MaskedArray):
        values, missing = values.data, np.ascontiguousarray(np.ma.getmaskarray(values))
    elif not isinstance(values, np.ndarray):
        values, missing = _from_pandas(values)
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "M":
        unit = np.datetime_data(values.dtype)[0]
        unit = unit if unit in _TICKS else "s"
        unknown = np.isnat(values) if missing is None else np.isnat(values) | missing
        return values.astype(f"M8[{unit}]").view(np.int64), unknown, _TICKS[unit]
    if kind == "m":
        return values / np.timedelta64(1, "s"), missing, 0
    if kind == "c":
        raise UsageError("a column holds complex numbers\n  pass their parts as two columns")
    real = np.float32 if size <= 4 else np.float64
    wanted = {"b": np.bool_, "i": np.int64, "u": np.uint64, "f": real}.get(kind, object)
    return values.astype(wanted, copy=False), missing, 0


def _from_pandas(values: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Returns one of pandas' own arrays as a NumPy array, and which of its values are missing."""
    missing = np.array(values.isna(), np.bool_)
    if hasattr(values, "categories") and len(values.categories) > 0:
        # A missing value has the code -1, which picks some category that is then not read.
        return _from_pandas(values.categories.array.take(values.codes))[0], missing
    if hasattr(values, "tz"):
        return np.asarray(values if values.tz is None else values.tz_convert(None)), missing
    plain = getattr(values.dtype, "numpy_dtype", None)
    if plain is not None and plain.kind in "biuf":
        return values.to_numpy(plain, na_value=plain.type(0)), missing
    return np.asarray(values, object), missing


def row_ranges(rows: int, cells: int) -> Iterable[slice]:
    """Cuts a table into parts of about a million cells, so that only a part is copied at a time."""
    step = max(256, 2**20 * rows // max(cells, 1))
    return (slice(first, first + step) for first in range(0, rows, step))


def write_columns(
    path: str, names: Sequence[str], rows: int, columns_in: Callable[[slice], Iterable[Any]]
) -> None:
    """Writes a table file. `columns_in(part)` gives the values of each column in those rows."""
    writer = _native.TableWriter(os.fsencode(path), [os.fsencode(name) for name in names])
    for part in row_ranges(rows, rows * len(names)):
        writer.add([_native_column(column) for column in columns_in(part)], _simplify)
    writer.finish()
