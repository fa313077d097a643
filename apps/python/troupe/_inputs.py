"""Replaces the data that a call was given in memory by temporary files, which commands can read."""

import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any

from . import _frames, _native
from ._description import Description
from ._scratch import ScratchFolder
from .errors import UsageError

PREFIX = "troupe-input-"
# The arguments that take data, and the word by which messages tell them apart.
_ROLES = {"train": "", "data": "", "test": "test ", "valid": "validation ", "past": "past "}


def _is_pair(data: Any) -> bool:
    """Whether `data` is a tuple of features and their labels."""
    return isinstance(data, tuple) and len(data) == 2 and _frames.is_in_memory(data[0])


def holds_rows(data: Any) -> bool:
    return _is_pair(data) or _frames.is_in_memory(data)


def _check_paths(keyword: str, data: Any) -> None:
    """Refuses data that is neither in memory nor paths, and would be taken for paths."""
    if data is None or isinstance(data, str | bytes | os.PathLike):
        return
    is_collection = isinstance(data, Iterable) and not isinstance(data, Mapping)
    first = data[0] if isinstance(data, list | tuple) and data else ""
    if is_collection and isinstance(first, str | bytes | os.PathLike | list | tuple):
        return
    kind = type(data).__name__ + (f" of {type(first).__name__}" if is_collection else "")
    raise UsageError(
        f"{keyword} cannot have the type {kind}\n  pass paths, one data frame, an array or sparse "
        "matrix with a row for each record, or a tuple of one of those and its labels"
    )


def _is_values(argument: object) -> bool:
    """Whether a `label` or `weight` argument has a value for each row, and is not a name."""
    return isinstance(argument, Iterable) and not isinstance(argument, str | bytes)


def _names_for(width: int, model: Description | None) -> list[str]:
    """Names an array's columns: by their positions, or in order after those of the model."""
    positions = [str(position) for position in range(width)]
    if model is None:
        return positions
    columns = model.columns
    if len(columns) == width:
        return columns
    # The array may still have the column for the label, as it did in training.
    if width > len(columns) and {*columns, model.label, model.weight}.issuperset(positions):
        return positions
    raise UsageError(
        f"the array has {width} columns, but the model was trained on {len(columns)}\n"
        "  pass the same columns in the same order"
    )


def _name_for_values(keyword: str, values: Any, data: Any) -> str:
    """Names the column for labels or weights that were given apart from `data`."""
    name = getattr(values, "name", None)
    name = name if isinstance(name, str) and name and not name.isdigit() else keyword
    taken = _frames.column_names(data) if _frames.is_frame(data) else []
    while name in taken:
        name += "_"
    return name


def _date_by_content(path: str) -> None:
    """Sets a file's modification time from its bytes, as a job that resumes compares that time."""
    checksum = 0
    with open(path, "rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    os.utime(path, (checksum >> 1, checksum >> 1))


class _Rows:
    """The data of one argument, and the labels and weights that were given apart from it."""

    def __init__(self, keyword: str, data: Any) -> None:
        self.data, labels = data if _is_pair(data) else (data, None)
        if not _frames.is_frame(self.data):
            self.data = _frames.as_matrix(self.data)
        self.apart: dict[str, Any] = {} if labels is None else {"label": labels}
        self.is_main = not _ROLES[keyword]
        self.noun = _ROLES[keyword] + _frames.noun_for(self.data)
        self.format = "libsvm" if _frames.is_sparse(self.data) else "csv"

    def write_table(self, path: str, options: dict[str, Any], model: Description | None) -> None:
        """The main data also names its labels' and weights' columns in `options`, if need be."""
        added = {}
        for part, values in self.apart.items():
            name = options.get(part)
            if name is None:
                name = model and (model.label if part == "label" else model.weight)
                if self.is_main:
                    name = options[part] = name or _name_for_values(part, values, self.data)
                name = name or part
            added[str(name)] = values
        if _frames.is_frame(self.data):
            return _frames.write_frame(path, self.data, added)
        _frames.write_matrix(path, self.data, _names_for(self.data.shape[1], model), added)

    def write_libsvm(self, path: str, needs_labels: bool) -> None:
        if _frames.is_frame(self.data):
            raise UsageError(
                f"the model reads numbered features, and the {self.noun} has named columns\n"
                "  pass a sparse matrix or an array"
            )
        if "weight" in self.apart:
            raise UsageError("sparse features cannot have weights for their rows\n  leave them out")
        if needs_labels and "label" not in self.apart:
            raise UsageError(f"the {self.noun} has no labels\n  pass a tuple of it and its labels")
        _frames.write_libsvm(path, self.data, self.apart.get("label") if needs_labels else None)


def _refuse_settings_for_files(options: Mapping[str, Any], noun: str) -> None:
    if options.get("master"):
        raise UsageError(
            f"a cluster's nodes cannot read the {noun}, which is in this process's memory\n"
            "  save it as a file that they all can read, and pass its path"
        )
    if options.get("pipe"):
        raise UsageError(f"pipe applies to files, and not to the {noun}\n  leave it out")


def _take_rows(options: dict[str, Any]) -> dict[str, _Rows]:
    """Returns the data in memory by keyword. Labels and weights move there from `options`."""
    held = {}
    for keyword in _ROLES:
        if holds_rows(options.get(keyword)):
            held[keyword] = _Rows(keyword, options[keyword])
            _refuse_settings_for_files(options, held[keyword].noun)
        else:
            _check_paths(keyword, options.get(keyword))
    main = held.get("train") or held.get("data")
    for keyword in "label", "weight":
        if main is None or not _is_values(options.get(keyword)):
            continue
        if keyword in main.apart:
            raise UsageError("the labels are given twice\n  pass them in the tuple or as label")
        main.apart[keyword] = options.pop(keyword)
    return held


def with_files(
    options: Mapping[str, Any],
    describe_model: Callable[[], Description | None],
    needs_labels: bool,
    stack: ExitStack,
) -> dict[str, Any]:
    """Returns `options` with a file in place of any data in memory. `stack` removes the files.

    `describe_model` describes the model that will read the data, or returns None for a new model.
    """
    options = dict(options)
    held = _take_rows(options)
    if not held:
        return options
    model = describe_model()
    if "train" in held and model is None and options.get("format") is None:
        options["format"] = held["train"].format
    scratch = ScratchFolder(PREFIX)
    stack.callback(scratch.remove)
    for keyword, rows in held.items():
        path = options[keyword] = f"{scratch.path}/{rows.noun.replace(' ', '-')}"
        form = options.get("format") or (model.format if model else rows.format)
        if form == "libsvm":
            rows.write_libsvm(path, needs_labels)
        elif _native.is_table_format(form):
            rows.write_table(path, options, model)
        else:
            raise UsageError(
                f"the model reads files of the format {form}, and so cannot take the {rows.noun}\n"
                "  pass such files, or train a model on a table"
            )
        if options.get("state"):
            _date_by_content(path)
    return options


def without_paths(message: str) -> str:
    """Names the data in place of its temporary file, and a row's position in place of a line."""
    if PREFIX not in message:
        return message

    def name(match: re.Match[str]) -> str:
        noun = match["noun"].replace("-", " ")
        # The file is gone if it belonged to an earlier call, whose job is in the state folder.
        text = f"the {noun}" if os.path.exists(match["path"]) else f"another {noun}"
        return text + (f", row {int(match['row']) - 1} (counting from 0)" if match["row"] else "")

    folder = re.escape(os.path.join(tempfile.gettempdir(), "")) + rf"(?:troupe-\w+/)?{PREFIX}"
    row = r"(?:(?::|, row |, record )(?P<row>\d+))?"
    return re.sub(rf"(?P<path>{folder}\w+/(?P<noun>[a-z-]+)){row}", name, message)
