"""The command line's train, eval and predict as Python functions, and a model's tables."""

import base64
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import Path, Paths, command, flags_of, ids_of
from .errors import UsageError


class Table:
    """A copy of one table of a model.

    `ids` is sorted, and `values` has one row for each id. A dense table's ids count from 0.
    """

    def __init__(self, model: _native.LoadedModel, index: int) -> None:
        self._model = model
        self.ids, self.values = model.table(index)

    @cached_property
    def names(self) -> list[str]:
        """The word, entity or category of each row. A row with no name has its id instead."""
        return self._model.names(self.ids)

    def rows(self, ids: ArrayLike) -> NDArray[np.float32]:
        """Returns the row of each id. An id with no row gives zeros, as it does in prediction."""
        wanted = ids_of(ids)
        places = np.searchsorted(self.ids, wanted)
        found = places < len(self.ids)
        found[found] = self.ids[places[found]] == wanted[found]
        rows = np.zeros((len(wanted), self.values.shape[1]), np.float32)
        rows[found] = self.values[places[found]]
        return rows


class _Tables(Mapping[str, Table]):
    """A model's tables by name. Each table is copied from the model when it is first used."""

    def __init__(self, model: _native.LoadedModel, names: list[str]) -> None:
        self._model = model
        self._places = {name: place for place, name in enumerate(names)}
        self._copied: dict[str, Table] = {}

    def __getitem__(self, name: str) -> Table:
        if name not in self._copied:
            self._copied[name] = Table(self._model, self._places[name])
        return self._copied[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


class Model:
    """A saved model, as `train` and `load` return it. Do not change its folder while using it."""

    def __init__(self, folder: Path) -> None:
        self.folder = os.path.abspath(folder)
        self.summary: dict[str, Any] = {}
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._pipe: object = None

    def __fspath__(self) -> str:
        return self.folder

    def predict(self, data: Paths, **flags: object) -> NDArray[np.float32]:
        """Returns a probability or score for each record, or a column for each of `classes`."""
        for name in {"keep", "top_k", "output", "json"} & flags.keys():
            raise UsageError(f"predict returns an array, so it does not take the argument {name}")
        scores = self._loaded.predict(flags_of(self._reading(data) | flags))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def evaluate(self, data: Paths, **flags: object) -> dict[str, Any]:
        """Scores the model on `data`, and returns what `troupe eval --json` prints."""
        return command("eval", **self._reading(data) | flags)

    def explain(self, data: Paths, **flags: object) -> dict[str, Any]:
        """Ranks the columns on `data`, and returns what `troupe explain --json` prints."""
        return command("explain", **self._reading(data) | flags)

    def save(self, folder: Path) -> None:
        """Copies the model to a new folder, which appears only once the copy is complete."""
        if os.path.exists(folder):
            raise UsageError(f"{os.fspath(folder)}: the path already exists\n  choose a new folder")
        parent = os.path.dirname(os.path.abspath(folder))
        os.makedirs(parent, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".troupe-", dir=parent) as draft:
            os.rename(shutil.copytree(self.folder, f"{draft}/model"), folder)

    @cached_property
    def tables(self) -> Mapping[str, Table]:
        return _Tables(self._loaded, [table["name"] for table in self._description["tables"]])

    @property
    def classes(self) -> list[str]:
        """The names of the model's classes. The list is empty if the label is just yes or no."""
        names = self._description["job"]["input"].get("classes", [])
        return [os.fsdecode(base64.b64decode(name)) for name in names]

    def _reading(self, data: Paths) -> dict[str, object]:
        return {"MODEL": self.folder, "data": data, "pipe": self._pipe}

    @cached_property
    def _loaded(self) -> _native.LoadedModel:
        return _native.LoadedModel(os.fsencode(self.folder))

    @cached_property
    def _description(self) -> Any:
        return json.loads(self._loaded.description())


def train(model: Path | None = None, train: Paths | None = None, **flags: Any) -> Model:
    """Runs `troupe train`, and returns the trained model.

    Flags are keyword arguments: batch_size=512, lowercase=True, hidden=[64, 32]. With no `output`,
    the model is saved in a temporary folder, which is deleted with the returned object.
    """
    if flags.get("print_job"):
        raise UsageError("print_job works only on the command line")
    scratch = None
    if flags.get("output") is None:
        scratch = tempfile.TemporaryDirectory(prefix="troupe-")
        flags["output"] = f"{scratch.name}/model"
    trained = Model(flags["output"])
    trained._scratch, trained._pipe = scratch, flags.get("pipe")
    trained.summary = command("train", model=model, train=train, **flags)
    return trained


def load(folder: Path) -> Model:
    """Opens a model that any part of troupe has saved, and verifies its checksums."""
    model = Model(folder)
    _ = model._loaded
    return model


def set_log_level(level: str) -> None:
    """Sets the lowest level that is logged to the process's stderr. The default is "info"."""
    if level not in ("debug", "info", "warn", "error"):
        raise UsageError(
            f"there is no log level {level!r}\n  choose one of debug, info, warn, error"
        )
    _native.set_log_level(level)
