"""Recognises data frames, arrays and sparse matrices, and writes each kind to a file.

pandas, polars and SciPy are looked up among the modules that the user has imported, because an
object of theirs cannot exist before that.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._columns import row_ranges, write_columns
from .errors import UsageError

# Columns that were given apart from their table, such as the labels, by name.
Added = Mapping[str, Any]


def _is_from(module: str, name: str, data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def is_sparse(data: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def is_frame(data: Any) -> bool:
    """Whether `data` is a table with named columns."""
    if _is_from("pandas", "DataFrame", data) or _is_from("polars", "LazyFrame", data):
        return True
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    # A single column offers an Arrow stream too.
    is_column = hasattr(type(data), "dtype") or _is_from("pyarrow", "ChunkedArray", data)
    return hasattr(type(data), "__arrow_c_stream__") and not is_column


def _is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def is_in_memory(data: Any) -> bool:
    """Whether `data` holds rows itself, and is not a path or a collection of paths."""
    if is_frame(data) or is_sparse(data):
        return True
    if isinstance(data, list | tuple):
        first = data[0] if data else None
        return isinstance(first, list | tuple | np.ndarray) and not all(map(_is_path, first))
    if hasattr(type(data), "__array__"):
        array = np.asarray(data)
        return array.ndim != 1 or not all(map(_is_path, array))
    return False


def noun_for(data: object) -> str:
    return "data frame" if is_frame(data) else "sparse matrix" if is_sparse(data) else "array"


def as_matrix(data: Any) -> Any:
    """Returns a NumPy array, or a sparse matrix of compressed rows, that has two dimensions."""
    if not is_sparse(data) and not isinstance(data, np.ma.MaskedArray):
        # Rows in lists may mix numbers with text, which NumPy would all turn into text.
        data = np.asarray(data, object if isinstance(data, list | tuple) else None)
    if len(data.shape) != 2:
        raise UsageError(
            f"the {noun_for(data)} has the shape {data.shape}, and not a row for each record and a "
            "column for each feature\n  use reshape(-1, 1) for one feature, or reshape(1, -1) for "
            "one record"
        )
    if data.dtype.kind == "c":
        raise UsageError(
            f"the {noun_for(data)} holds complex numbers\n  pass their parts as separate columns"
        )
    return data.tocsr() if is_sparse(data) else data


def _column_of(series: Any) -> Any:
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def one_for_each_row(name: str, values: Any, rows: int) -> Any:
    """Returns the labels or weights of `rows` rows as a flat NumPy or pandas array."""
    column = _column_of(values) if _is_from("pandas", "Series", values) else np.asarray(values)
    if column.shape == (rows, 1):
        return column[:, 0]
    if column.shape != (rows,):
        raise UsageError(
            f"the data has {rows} rows, but the values for {name!r} have the shape {column.shape}\n"
            "  pass one value for each row"
        )
    return column


def _checked(added: Added, rows: int) -> dict[str, Any]:
    return {name: one_for_each_row(name, values, rows) for name, values in added.items()}


def column_names(frame: Any) -> list[str]:
    """Returns a data frame's column names, or none if only reading its stream would show them."""
    if isinstance(frame, np.ndarray):
        return list(frame.dtype.names or ())
    if _is_from("polars", "LazyFrame", frame):
        return list(frame.collect_schema())
    for attribute in "column_names", "columns":
        if hasattr(type(frame), attribute):
            return [str(name) for name in getattr(frame, attribute)]
    return list(getattr(getattr(frame, "schema", None), "names", ()))


def _write_named(path: str, columns: Sequence[tuple[str, Any]], rows: int, added: Added) -> None:
    kept = [column for column in columns if column[0] not in added]
    kept += _checked(added, rows).items()
    if not kept:
        raise UsageError("the data frame has no columns\n  pass one with a column for each feature")
    names = [name for name, _ in kept]
    write_columns(path, names, rows, lambda part: (values[part] for _, values in kept))


def _write_pandas(path: str, frame: Any, added: Added) -> None:
    names = [str(name) for name in frame.columns]
    # Columns that pandas keeps in Arrow's form go through Arrow, and so never become Python's
    # objects. Arrow is not used otherwise: it may be absent, and it refuses columns of mixed types.
    in_arrow = [getattr(kind, "storage", None) == "pyarrow" for kind in frame.dtypes]
    in_numpy = [
        isinstance(kind, np.dtype) and kind.kind in "biufM" and kind.itemsize <= 8
        for kind in frame.dtypes
    ]
    added = _checked(added, len(frame))
    if (
        hasattr(type(frame), "__arrow_c_stream__")
        and 0 < sum(in_arrow) == len(names) - sum(in_numpy)
        and len(set(names)) == len(names)
        and all(values.dtype.kind != "O" for values in added.values())
    ):
        # Arrow would make a column of any index but the default one.
        plain = frame.reset_index(drop=True).set_axis(names, axis=1).assign(**added)
        return _native.write_arrow_table(os.fsencode(path), plain.__arrow_c_stream__())
    columns = [(str(name), _column_of(series)) for name, series in frame.items()]
    _write_named(path, columns, len(frame), added)


def _with_columns(frame: Any, added: Added) -> Any:
    """Returns a table that has the columns of `frame`, which it shares, and those of `added`."""

    def lists(rows: int) -> list[tuple[str, Any]]:
        arrays = {name: np.asarray(values) for name, values in _checked(added, rows).items()}
        return [(name, a if a.dtype.kind in "biuf" else a.tolist()) for name, a in arrays.items()]

    if _is_from("polars", "DataFrame", frame):
        series = sys.modules["polars"].Series
        return frame.with_columns(series(name, values) for name, values in lists(len(frame)))
    try:
        import pyarrow
    except ImportError:
        raise UsageError(
            f"labels or weights cannot be added to a {type(frame).__name__} without pyarrow\n"
            "  put them in a column and pass its name, or install pyarrow"
        ) from None
    table = pyarrow.table(frame)
    table = table.drop_columns([name for name in added if name in table.column_names])
    for name, values in lists(len(table)):
        table = table.append_column(name, pyarrow.array(values, from_pandas=True))
    return table


def write_frame(path: str, frame: Any, added: Added) -> None:
    """Writes a data frame to a table file. A column of `added` replaces one of the same name."""
    if _is_from("pandas", "DataFrame", frame):
        return _write_pandas(path, frame, added)
    if isinstance(frame, np.ndarray):
        fields = [(name, frame[name]) for name in column_names(frame)]
        return _write_named(path, fields, len(frame), added)
    if _is_from("polars", "LazyFrame", frame):
        frame = frame.collect()
    if added:
        frame = _with_columns(frame, added)
    _native.write_arrow_table(os.fsencode(path), frame.__arrow_c_stream__())


def write_matrix(path: str, matrix: Any, names: Sequence[str], added: Added) -> None:
    """Writes what `as_matrix` returned to a table file, with the given names for its columns."""
    more = _checked(added, matrix.shape[0])

    def columns_in(part: slice) -> list[Any]:
        block = matrix[part].toarray() if is_sparse(matrix) else matrix[part]
        return [*block.T, *(values[part] for values in more.values())]

    write_columns(path, [*names, *more], matrix.shape[0], columns_in)


def _numbers(values: Any, what: str, remedy: str) -> NDArray[np.float64]:
    try:
        return np.ascontiguousarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{what} must be numbers: {error}\n  {remedy}") from None


def write_libsvm(path: str, matrix: Any, labels: Any) -> None:
    """Writes what `as_matrix` returned as libsvm's lines. A column's number is its index there."""
    rows, width = matrix.shape
    # A row of zeros needs some label, or it would be a blank line, which is no record.
    labels = _numbers(
        np.zeros(rows) if labels is None else one_for_each_row("label", labels, rows),
        "the labels of sparse features",
        "number the classes, or use troupe.sklearn.Classifier, which takes any labels",
    )
    with open(path, "wb") as file:
        for part in row_ranges(rows, matrix.nnz if is_sparse(matrix) else rows * width):
            if is_sparse(matrix):
                block = matrix[part].copy()
                block.sum_duplicates()
                starts, indices, values = block.indptr, block.indices, block.data
            else:
                count = len(matrix[part])
                starts, indices = np.arange(count + 1) * width, np.tile(np.arange(width), count)
                values = matrix[part].ravel()
            numbers = _numbers(values, "sparse features", "encode the other columns first")
            places = starts.astype(np.int64), indices.astype(np.int64)
            file.write(_native.libsvm_lines(labels[part], *places, numbers))
