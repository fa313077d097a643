"""Where parameters live from one run to the next: in the shards of a session."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._arguments import Path, json_of, security
from ..errors import Error, UsageError
from ..model import Model
from .jobs import job_of
from .lowering import Lowering
from .program import Program, default_main_program

MAX_TENSOR_FLOATS = 1 << 32


class Parameter:
    def __init__(self, model: Model, table: Mapping[str, Any], rows: int) -> None:
        self._model, self._name, self._is_dense, self._rows = (
            model,
            table["name"],
            "rows" in table,
            rows,
        )

    def get_tensor(self) -> NDArray[np.float32]:
        """A read-only copy. An embedding has row i for id i, of zeros if that was not trained."""
        table = self._model.tables[self._name]
        rows = max(self._rows, int(table.ids.max(initial=0)) + 1)
        if rows * table.values.shape[1] > MAX_TENSOR_FLOATS:
            raise UsageError(
                f"{self._name} would have {rows} rows\n"
                "  save the model, and take its table from troupe.load"
            )
        values = table.values[:] if self._is_dense else table.rows(np.arange(rows))
        values.flags.writeable = False
        return values[0] if self._is_dense and self._name.endswith(".bias") else values


class Scope:
    def __init__(self) -> None:
        self._master = ""
        self._session: _native.Session | None = None
        self._reset()

    def find_var(self, name: str) -> Parameter | None:
        """A parameter by Paddle's name for it, such as embedding_0.w_0."""
        program = default_main_program()
        if not self._start and program.loss is None:
            return None
        model, lowered = self._snapshot(program), self._lowered or Lowering(program.loss)
        tables = {table["name"]: table for table in model._description["tables"]}
        usual = name.replace(".w_0", ".weights").replace(".b_0", ".bias")
        table = tables.get(name) or tables.get(lowered.dense_tables.get(name, usual))
        return Parameter(model, table, lowered.table_rows.get(name, 0)) if table else None

    def _reset(self, parent: Model | None = None) -> None:
        """The next job starts from first values, or from `parent`."""
        if self._session:
            self._session.close()
        self._session = None
        self._start: dict[str, Any] = {"init_from": parent.folder} if parent else {}
        self._job: dict[str, Any] = {}
        self._lowered: Lowering | None = None
        self._passes = self._records = 0
        self._copy = parent

    def _opened(self) -> _native.Session:
        self._session = self._session or _native.Session(self._master, security())
        return self._session

    def _train(self, job: dict[str, Any], **more: Any) -> Any:
        """Returns the summary, which `_note` must be given."""
        seed = job["seed"] + self._passes  # Each pass has another order.
        try:
            summary = self._opened().train(json_of(job | self._start | more | {"seed": seed}))
        except Error as error:
            if not str(error).startswith("--continue"):
                raise
            raise UsageError(
                "the parameters are of another network, feed or kind of optimizer\n"
                "  run the startup program, or save them and load_persistables"
            ) from error
        return json.loads(summary)

    def _note(self, job: dict[str, Any], lowered: Lowering, summary: Any = None) -> None:
        """The shards now hold what this job has left."""
        self._job, self._lowered, self._start, self._copy = (
            job,
            lowered,
            {"from_last_job": True},
            None,
        )
        if summary is not None:
            self._passes += 1
            self._records += int(summary["records_trained"])

    def _job_for(self, program: Program) -> tuple[dict[str, Any], Lowering]:
        """The one that has been trained, or before any run the program's."""
        return (self._job, self._lowered) if self._lowered else job_of(program, None)

    def _save(self, folder: Path, program: Program) -> None:
        job, lowered = self._job_for(program)
        saving = job | self._start | {"output": os.fspath(folder)}
        self._opened().save(json_of(saving), self._passes, self._records)
        if "init_from" in self._start:  # That folder may now change.
            self._note(job, lowered)

    def _snapshot(self, program: Program) -> Model:
        if self._copy is None:
            scratch = tempfile.TemporaryDirectory(prefix="troupe-")
            self._save(scratch.name, program)
            self._copy = Model(scratch.name)
            self._copy._scratch = scratch
        return self._copy


_scopes = [Scope()]


def global_scope() -> Scope:
    return _scopes[-1]


@contextmanager
def scope_guard(scope: Scope) -> Iterator[None]:
    _scopes.append(scope)
    try:
        yield
    finally:
        _scopes.pop()
