"""Scopes, which keep parameters in a native session's shards from one `run` call to the next."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._arguments import Path, json_of, security
from .._scratch import ScratchFolder
from ..errors import Error, UsageError
from ..model import Model
from .jobs import job_of
from .lowering import Lowering
from .program import Program, default_main_program

MAX_TENSOR_FLOATS = 1 << 32


class PartlyTrained(Error):
    """The failure of a run whose parameters have been kept as they were when it stopped."""


class Parameter:
    def __init__(self, model: Model, table: Mapping[str, Any], rows: int) -> None:
        self._model, self._name, self._is_dense, self._rows = (
            model,
            table["name"],
            "rows" in table,
            rows,
        )

    def get_tensor(self) -> NDArray[np.float32]:
        """Returns a read-only copy. Row i of an embedding is id i's, or zeros if untrained."""
        table = self._model.tables[self._name]
        rows = max(self._rows, int(table.ids.max(initial=0)) + 1)
        if rows * table.values.shape[1] > MAX_TENSOR_FLOATS:
            raise UsageError(
                f"{self._name} is too large for get_tensor: the array would have {rows} rows\n"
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
        """Returns the parameter with Paddle's name `name`, such as embedding_0.w_0, or None."""
        program = default_main_program()
        if not self._start and program.loss is None:
            return None
        model, lowered = self._snapshot(program), self._lowered or Lowering(program.loss)
        tables = {table["name"]: table for table in model._description["tables"]}
        usual = name.replace(".w_0", ".weights").replace(".b_0", ".bias")
        table = tables.get(name) or tables.get(lowered.dense_tables.get(name, usual))
        return Parameter(model, table, lowered.table_rows.get(name, 0)) if table else None

    def _reset(self, parent: Model | None = None) -> None:
        """Drops the parameters. The next job starts from `parent`, or else from first values."""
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

    def _train(self, job: dict[str, Any], lowered: Lowering, **more: Any) -> Any:
        """Trains `job` and returns its summary, which the caller must pass to `_note`."""
        seed = job["seed"] + self._passes  # A new seed shuffles each pass differently.
        try:
            summary = self._opened().train(json_of(job | self._start | more | {"seed": seed}))
        except Error as error:
            if str(error).startswith("--continue"):
                raise UsageError(
                    "the scope's parameters come from another network, feed or kind of optimizer\n"
                    "  run the startup program, or save the parameters and call load_persistables"
                ) from error
            if self._recover(job, lowered):
                raise PartlyTrained(
                    f"{error}\n  the parameters keep what this run trained before it stopped"
                ) from None
            raise
        except BaseException:  # This is Ctrl-C, or what another signal's handler raised.
            self._recover(job, lowered)
            raise
        return json.loads(summary)

    def _recover(self, job: dict[str, Any], lowered: Lowering) -> bool:
        """Takes over the parameters that `job` left on the shards when it failed.

        Returns false if the job failed before it changed anything, or left weights that are not
        finite.
        """
        try:
            self._opened().save(json_of(job | {"from_last_job": True}), self._passes, self._records)
        except Error:
            return False
        self._note(job, lowered)
        return True

    def _note(self, job: dict[str, Any], lowered: Lowering, summary: Any = None) -> None:
        """Records that the shards hold the parameters of `job`, so the next job continues it."""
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
        """Returns the job that was trained last or, before any training, the job of `program`."""
        return (self._job, self._lowered) if self._lowered else job_of(program, None)

    def _save(self, folder: Path, program: Program) -> None:
        job, lowered = self._job_for(program)
        saving = job | self._start | {"output": os.fspath(folder)}
        if not saving["output"]:
            raise UsageError("the name of the model's folder is empty")
        try:
            self._opened().save(json_of(saving), self._passes, self._records)
        except BaseException:
            self._recover(job, lowered)
            raise
        # Once the shards hold a loaded model, continue from them, because its folder may change.
        if "init_from" in self._start:
            self._note(job, lowered)

    def _snapshot(self, program: Program) -> Model:
        if self._copy is None:
            scratch = ScratchFolder()
            self._save(f"{scratch.path}/model", program)
            self._copy = Model(f"{scratch.path}/model")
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
