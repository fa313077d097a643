"""Reads and writes the files in a saved model's folder."""

import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .errors import Error

_HISTORY = np.dtype(
    [("seconds", "f8"), ("pass", "i8"), ("ends_pass", "?"), ("records_trained", "i8")]
    + [(part + score, "f8") for part in ("", "valid_") for score in ("loss", "auc", "accuracy")]
)


def read_files(folder: str) -> dict[str, bytes]:
    """Returns a model's own files by name. Whatever else is in its folder is left out."""
    patterns = "__model__", "__fluid__.json", "history.csv", "report.html", "*.troupe-rows"
    paths = [path for pattern in patterns for path in sorted(Path(folder).glob(pattern))]
    files = {path.name: path.read_bytes() for path in paths}
    if "__model__" not in files:
        raise Error(f"{folder}: the model is no longer there\n  keep its folder while you use it")
    return files


def write_files(folder: str, files: Mapping[str, bytes]) -> None:
    Path(folder).mkdir()
    for name, content in files.items():
        Path(folder, name).write_bytes(content)


def read_history(folder: str) -> NDArray[np.void]:
    """Returns the rows of history.csv, with NaN for an empty cell. With no file there are none."""
    path = Path(folder, "history.csv")
    rows = csv.DictReader(path.read_text().splitlines() if path.exists() else [])
    names = _HISTORY.names or ()
    return np.array([tuple(float(row[name] or "nan") for name in names) for row in rows], _HISTORY)
