"""The commands that train and use a model as Python functions, and a model's tables."""

import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._arguments import Path, ids_of
from ._calls import Call, calling
from ._description import Description
from ._dict_rows import are_dicts, as_json_lines
from ._inputs import holds_rows
from ._model_files import read_files, read_history, write_files
from ._remote_models import copy_model, is_remote
from ._scratch import ScratchFolder
from .errors import Error, UsageError

# Paths, or a data frame, array or sparse matrix, which may be in a tuple with its labels.
Data = Any


class Recommendation(NamedTuple):
    """An item for a user. Both are named by text, even if the data had numbers."""

    user: str
    item: str
    score: float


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

    # The model's place in remote storage, if that is where it was saved.
    _url: str | None = None

    def __init__(self, folder: Path, storage: str | None = None) -> None:
        if is_remote(folder, storage):
            self._url, self._storage = os.fsdecode(folder), storage
        else:
            self.folder = os.path.abspath(folder)
        self.summary: dict[str, Any] = {}
        # Whatever keeps a temporary folder in being for as long as the model lives.
        self._scratch: object = None
        self._pipe: object = None

    @cached_property
    def folder(self) -> str:
        """The model's local folder. A remote model is downloaded when this is first needed."""
        scratch = ScratchFolder()
        copy_model(self._url or "", f"{scratch.path}/model", self._storage)
        self._scratch = scratch
        return f"{scratch.path}/model"

    def __fspath__(self) -> str:
        return self.folder

    def __repr__(self) -> str:
        try:
            facts = [str(self._described)]
        except Error:
            return f"<troupe.Model in {self._url or self.folder!r}, which cannot be read>"
        for part in "valid", "test":
            scores = self.summary.get(part, {})
            names = "recall_at_10", "auc", "accuracy", "rmse", "loss"
            known = [name for name in names if scores.get(name)]
            facts += [f"{part} {name} {scores[name]:.4g}" for name in known[:1]]
        if self._url or self._scratch is None:
            facts.append(f"saved in {self._url or self.folder!r}")
        return f"<troupe.Model {', '.join(facts)}>"

    def __getstate__(self) -> dict[str, Any]:
        return {"files": read_files(self.folder), "summary": self.summary, "_pipe": self._pipe}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle of troupe 0.1 has the path of a folder in place of the files.
        self.folder, self._scratch = state.get("folder", ""), None
        self.summary, self._pipe = state["summary"], state["_pipe"]
        if "files" in state:
            self._scratch = scratch = ScratchFolder()
            self.folder = f"{scratch.path}/model"
            write_files(self.folder, state["files"])

    def __copy__(self) -> "Model":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def predict(self, data: Data, *, dtype: DTypeLike = None, **flags: object) -> Any:
        """Returns a probability or score for each record, or a column for each of `classes`.

        A model that was trained with `labels` gives a column for each of them.
        The array is float32 unless `dtype` is float64, which keeps the digits of large numbers.

        `data` may also be a list of dicts, each of which is a row whose absent columns are missing.
        A single dict gives just its own number, or its own row of numbers.
        """
        for name in {"keep", "top_k", "output", "json"} & flags.keys():
            raise UsageError(f"predict returns an array, so it does not take the argument {name}")
        if dtype is not None and np.dtype(dtype) not in (np.float32, np.float64):
            raise UsageError(f"predict cannot return {np.dtype(dtype)}\n  pass float32 or float64")
        is_precise = dtype is not None and np.dtype(dtype) == np.float64
        loaded = self._loaded
        is_one_row = isinstance(data, Mapping)
        with ExitStack() as stack:
            if are_dicts(data):
                data = stack.enter_context(as_json_lines(data, self._described))
                flags = {"pipe": ""} | flags
            call = stack.enter_context(self._calling("predict", "predict", data, flags))
            scores = loaded.predict(call.flags, is_precise, call.display)
        scores = scores[:, 0] if scores.shape[1] == 1 and not self.labels else scores
        scores = scores[0] if is_one_row else scores
        centre, spread = self._described.target
        if is_precise:
            return centre + spread * scores.astype(np.float64)
        # Beyond this, float32 rounds by more than a thousandth of the spread of the labels.
        if dtype is None and abs(centre) > 2**14 * spread:
            warnings.warn(
                f"float32 rounds these predictions, which lie within about {spread:.3g} of "
                f'{centre:.10g}; pass dtype="float64" to keep their digits',
                stacklevel=2,
            )
        return scores

    def recommend(self, data: Data, top_k: int = 10, **flags: object) -> list[Recommendation]:
        """Returns the best items for each user in `data`, among those that they have not had."""
        for name in {"output", "json"} & flags.keys():
            raise UsageError(f"recommend returns a list, so it does not take the argument {name}")
        loaded = self._loaded
        with self._calling("recommend", "recommend", data, flags | {"top_k": top_k}) as call:
            return list(map(Recommendation, *loaded.recommend(call.flags, call.display)))

    def item_vectors(self) -> tuple[list[str], NDArray[np.float32]]:
        """Returns the names of the items, the most popular first, and a row for each."""
        loaded = self._loaded
        with calling("item_vectors", "recommend", {}, lambda: self._described):
            return loaded.item_vectors()

    def user_vectors(self, data: Data, **flags: object) -> tuple[list[str], NDArray[np.float32]]:
        """Returns the names of the users in `data`, and a row for each.

        An item's score for a user is the dot product of their rows.
        """
        for name in {"top_k", "exact", "output", "json"} & flags.keys():
            raise UsageError(f"user_vectors has no argument {name}")
        loaded = self._loaded
        with self._calling("user_vectors", "recommend", data, flags) as call:
            return loaded.user_vectors(call.flags, call.display)

    def evaluate(self, data: Data, label: object = None, **flags: object) -> dict[str, Any]:
        """Scores the model on `data`, and returns what `troupe eval --json` prints."""
        with self._calling("evaluate", "eval", data, flags | {"label": label}) as call:
            return call.run_for_json()

    def explain(self, data: Data, label: object = None, **flags: object) -> dict[str, Any]:
        """Ranks the columns on `data`, and returns what `troupe explain --json` prints."""
        with self._calling("explain", "explain", data, flags | {"label": label}) as call:
            return call.run_for_json()

    def export(self, to: str, output: Path, **flags: object) -> None:
        """Writes the model or one of its tables to `output`, as `troupe export` does."""
        if os.fspath(output) in ("", "-", "/dev/stdout"):
            raise UsageError("export writes a file or a folder\n  pass its path as output")
        options = {"MODEL": self.folder, "to": to, "output": output} | flags
        with calling("export", "export", options, lambda: self._described) as call:
            call.run()

    def save(self, folder: Path) -> None:
        """Copies the model to a new folder, which appears only once the copy is complete.

        In remote storage, it replaces the model that is there.
        """
        if is_remote(folder):
            copy_model(self.folder, folder)
            return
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
        return self._described.classes

    @property
    def labels(self) -> list[str]:
        """The names of the model's labels, if it was trained with `labels`."""
        return self._described.labels

    @property
    def history(self) -> NDArray[np.void]:
        """The learning curve, as a structured array with a row for each point in time."""
        return read_history(self.folder)

    def _calling(
        self, function: str, command: str, data: Data, flags: Mapping[str, object]
    ) -> AbstractContextManager[Call]:
        # Data in memory has no use for the pipe command of the training files.
        pipe = "" if self._pipe and holds_rows(data) else self._pipe
        options = {"MODEL": self.folder, "data": data, "pipe": pipe, **flags}
        return calling(function, command, options, lambda: self._described)

    @cached_property
    def _described(self) -> Description:
        is_loaded = "_loaded" in vars(self)
        return Description(self._description) if is_loaded else Description.of_folder(self.folder)

    @cached_property
    def _loaded(self) -> _native.LoadedModel:
        return _native.LoadedModel(os.fsencode(self.folder))

    @cached_property
    def _description(self) -> Any:
        return json.loads(self._loaded.description())


def train(
    *given: Any, model: Path | None = None, train: Data = None, label: object = None, **flags: Any
) -> Model:
    """Runs `troupe train`, and returns the trained model.

    The positional arguments are `model`, `train` and `label`. The model may be left off before data
    that is in memory. `label` is a column's name, or has the label of each row of such data.

    Flags are keyword arguments: batch_size=512, lowercase=True, hidden=[64, 32]. With no `output`,
    the model is saved in a temporary folder, which is deleted with the returned object.
    """
    if flags.get("print_job"):
        raise UsageError("print_job works only on the command line")
    flags |= {"model": model, "train": train, "label": label}
    names = ["train", "label"] if given and holds_rows(given[0]) else ["model", "train", "label"]
    if len(given) > len(names):
        raise TypeError("train() takes only the model, the data and its labels by position")
    for name, value in zip(names, given, strict=False):
        if flags[name] is not None:
            raise TypeError(f"train() got multiple values for argument {name!r}")
        flags[name] = value
    if not isinstance(flags["model"], str | bytes | os.PathLike | None):
        raise UsageError(
            f"model cannot have the type {type(flags['model']).__name__}\n"
            "  pass the name of a model or the path of a graph file, and the data as train"
        )
    scratch = None
    if flags.get("output") is None:
        scratch = ScratchFolder()
        flags["output"] = f"{scratch.path}/model"
    trained = Model(flags["output"], flags.get("storage"))
    trained._scratch, trained._pipe = scratch, flags.get("pipe")
    parent = flags.get("init_from")

    def describe_parent() -> Description | None:
        return Description.of_folder(parent, flags.get("storage")) if parent else None

    with calling("train", "train", flags, describe_parent) as call:
        trained.summary = call.run_for_json()
    return trained


def load(folder: Path, storage: str | None = None) -> Model:
    """Opens a model that any part of troupe has saved, and verifies its checksums.

    `folder` may be remote. `storage` names the client for a URL whose scheme has none.
    """
    model = Model(folder, storage)
    _ = model._loaded
    return model


def set_log_level(level: str) -> None:
    """Sets the lowest level that is logged. The default is "info"."""
    if level not in ("debug", "info", "warn", "error"):
        raise UsageError(
            f"there is no log level {level!r}\n  choose one of debug, info, warn, error"
        )
    _native.set_log_level(level)
