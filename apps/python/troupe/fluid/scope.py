"""Where parameters live from one run to the next: in the shards of a session."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._arguments import Path, security
from ..errors import UsageError
from ..model import Model
from .jobs import job_of
from .lowering import Lowering
from .program import Program


class Parameter:
    def __init__(self, scope: "Scope", table: str, rows: int | None) -> None:
        self._scope, self._table, self._rows = scope, table, rows

    def get_tensor(self) -> NDArray[np.float32]:
        """A read-only copy. An embedding has its declared rows, of zeros where none was trained."""
        table = self._scope._snapshot().tables[self._table]
        if self._rows is not None and len(table.ids) > 0 and table.ids[-1] >= self._rows:
            raise UsageError(
                f"{self._table} has id {table.ids[-1]}, beyond its {self._rows} rows\n"
                "  save the model, and take its table from troupe.load"
            )
        values = table.values[:] if self._rows is None else table.rows(np.arange(self._rows))
        values.flags.writeable = False
        return values[0] if self._table.endswith(".bias") else values


class Scope:
    def __init__(self) -> None:
        self._master = ""
        self._session: _native.Session | None = None
        self._reset()

    def find_var(self, name: str) -> Parameter | None:
        """A parameter by Paddle's name for it, such as embedding_0.w_0."""
        if self._lowered and name in self._lowered.tables:
            return Parameter(self, name, self._lowered.table_rows[name])
        if self._lowered and name in self._lowered.dense_tables:
            return Parameter(self, self._lowered.dense_tables[name], None)
        return None

    def _reset(self, parent: Path | None = None) -> None:
        """The next job starts from first values, or from the saved model `parent`."""
        if self._session:
            self._session.close()
        self._session = None
        self._start: dict[str, Any] = {"init_from": os.path.abspath(parent)} if parent else {}
        self._job: dict[str, Any] = {}
        self._lowered: Lowering | None = None
        self._passes = self._records = 0
        self._copy: Model | None = None

    def _opened(self) -> _native.Session:
        self._session = self._session or _native.Session(self._master, security())
        return self._session

    def _train(self, job: dict[str, Any], **more: Any) -> Any:
        """Returns the summary, which `_note` must be given."""
        seed = job["seed"] + self._passes  # Each pass has another order.
        return json.loads(
            self._opened().train(json.dumps(job | self._start | more | {"seed": seed}))
        )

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

    def _lower(self, program: Program) -> Lowering:
        """The graph that has been trained, or before any run the program's."""
        return self._lowered or job_of(program, None)[1]

    def _save(self, folder: Path, program: Program | None = None) -> None:
        job, lowered = (
            (self._job, self._lowered) if self._job or not program else job_of(program, None)
        )
        if lowered is None:
            raise UsageError("nothing has been trained")
        saving = job | self._start | {"output": os.fspath(folder)}
        self._opened().save(json.dumps(saving), self._passes, self._records)
        if "init_from" in self._start:  # That folder may now change.
            self._note(job, lowered)

    def _snapshot(self, program: Program | None = None) -> Model:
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
