"""Checks that troupe reads the values that pyarrow reads, or refuses a column by name and type.

The arguments are Parquet files to check besides those that this script writes. It prints a line for
each column. The folder `model` must hold a model that reads only the column `partition`.
"""

import datetime
import decimal
import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

MOMENT = datetime.datetime(2024, 3, 9, 14, 5, 6, 250000)
COLUMNS = {
    "bool": pa.array([True, None, False]),
    "int8": pa.array([-128, None, 127], pa.int8()),
    "uint64": pa.array([2**64 - 1, None, 0], pa.uint64()),
    "half": pa.array(np.array([1.5, np.nan, -0.25], np.float16)),
    "float": pa.array([0.1, None, 3e38], pa.float32()),
    "double": pa.array([1 / 3, math.nan, 1e-300]),
    "decimal": pa.array(
        [decimal.Decimal("-0.05"), None, decimal.Decimal("1e25")], pa.decimal128(30, 2)
    ),
    "text": pa.array(["São\tPaulo", None, "x" * 1000]),
    "binary": pa.array([b"\0\1", None, b"ab"]),
    "category": pa.array(["a", None, "a"]).dictionary_encode(),
    "date": pa.array([MOMENT.date(), None, datetime.date(1960, 1, 1)]),
    "time": pa.array([MOMENT.time(), None, datetime.time(0)]),
    "stamp": pa.array([MOMENT, None, datetime.datetime(1960, 1, 1)], pa.timestamp("ns")),
    "zoned": pa.array([MOMENT, None, MOMENT], pa.timestamp("ms", "Europe/Oslo")),
    "list": pa.array([[1, None, 2], None, []]),
    "struct": pa.array([{"a": 1, "b": {"c": ["x"]}}, None, {"a": None, "b": None}]),
    "nothing": pa.nulls(3),
    "map": pa.array([[("a", 1)], None, []], pa.map_(pa.string(), pa.int32())),
    "lists": pa.array([[[1]], None, []]),
}


def is_same(cell, value, kind):
    if value is None or value != value:
        return cell == ""
    if pa.types.is_list(kind):
        items = cell[1:-1].split(", ") if value else []
        pairs = zip(items, value, strict=True)
        return cell[0] == "[" and all(is_same(a, b, kind.value_type) for a, b in pairs)
    if pa.types.is_floating(kind):
        return kind.to_pandas_dtype()(cell) == kind.to_pandas_dtype()(value)
    if isinstance(value, datetime.datetime):
        in_utc = value.astimezone(datetime.UTC) if value.tzinfo else value
        return np.datetime64(cell, "us") == np.datetime64(in_utc.replace(tzinfo=None), "us")
    if isinstance(value, datetime.date | datetime.time):
        return type(value).fromisoformat(cell) == value
    if isinstance(value, bytes):
        return cell == "\\x" + value.hex() or cell.encode() == value
    if isinstance(value, str):
        return cell == value.strip().replace("\t", "\\t")
    return cell == str(value).lower() if isinstance(value, bool) else decimal.Decimal(cell) == value


def check(file):
    Path("partition=a").mkdir(exist_ok=True)
    copy = shutil.copy(file, "partition=a/rows")
    table = pq.ParquetFile(file, coerce_int96_timestamp_unit="us").read()
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    for name, column in zip(table.column_names, table.columns, strict=True):
        command = ["troupe", "predict", "model", "--data", copy, "--keep", name]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            assert f'column "{name.strip()}" has the type' in done.stderr, (file, done.stderr)
            print("refused", name)
            continue
        cells = [line.split("\t")[0].removeprefix("'") for line in done.stdout.splitlines()]
        for cell, scalar in zip(cells, column, strict=True):
            try:
                same = is_same(cell, scalar.as_py(), column.type)
            except OverflowError:
                # Spark can write years that overflow in pyarrow and in DuckDB. Such a cell must not
                # look like a date, so that training reports its row.
                same = not cell[:4].isdigit() or cell[4] != "-"
            assert same, (file, name, cell, column.type)
        print("same", name)


pq.write_table(pa.table(COLUMNS), "types.parquet", row_group_size=2)
for path in ["types.parquet", *sys.argv[1:]]:
    check(path)
