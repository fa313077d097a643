"""Takes the gradients of a PyTorch embedding's rows from the backward pass to the shards."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.distributed

from ._grad_scaler import Push, ScaledGradients
from ._remote_table import RemoteTable
from .errors import Error, UsageError


@dataclass
class RowGradients:
    """Gradients in main memory. `values` has one row for each of the distinct `ids`."""

    ids: torch.Tensor
    values: torch.Tensor


def sum_of(parts: Sequence[RowGradients]) -> RowGradients:
    if len(parts) == 1:
        return parts[0]
    ids, places = torch.unique(torch.cat([part.ids for part in parts]), return_inverse=True)
    values = torch.cat([part.values for part in parts])
    return RowGradients(
        ids, values.new_zeros(len(ids), values.shape[1]).index_add_(0, places, values)
    )


class TableGradients:
    """Adds up the gradients of one module's look-ups until they make one step of its table.

    A copy starts with no gradients, as the copy of a parameter does. Thread-safe.
    """

    def __init__(self, table: RemoteTable) -> None:
        self._table = table
        self._lock = threading.Lock()
        self._sum: RowGradients | None = None
        # `_scaled` holds the gradients of finished backward passes that wait for a scaler's step.
        self._scaled: RowGradients | None = None

    def add(self, gradients: RowGradients) -> None:
        with self._lock:
            self._sum = sum_of([self._sum, gradients] if self._sum else [gradients])

    def send(self, group: Any, scaler: ScaledGradients | None) -> None:
        """Pushes what has been added, or leaves that to `scaler`.

        With a process `group`, every rank must call it, and the ranks push their average once.
        """
        with self._lock:
            gradients, self._sum = self._sum, None
        if gradients is None:
            return
        if group is not None:
            gradients = self._average(gradients, group)
        if scaler is None:
            return self._push(gradients, group)
        with self._lock:
            self._scaled = sum_of([self._scaled, gradients] if self._scaled else [gradients])
        scaler.hold(self, partial(self._unscale, group))

    def __reduce__(self) -> tuple[Any, ...]:
        return TableGradients, (self._table,)

    def _unscale(self, group: Any, scale: float) -> Push | None:
        """Returns the call that pushes the scaled gradients, or None if they are not finite."""
        with self._lock:
            scaled, self._scaled = self._scaled, None
        if scaled is None or not (values := scaled.values / scale).isfinite().all():
            return None
        return partial(self._push, RowGradients(scaled.ids, values), group)

    def _average(self, own: RowGradients, group: Any) -> RowGradients:
        ranks: list[Any] = [None] * torch.distributed.get_world_size(group)
        message = self._table.name, own.ids.numpy(), own.values.numpy()
        torch.distributed.all_gather_object(ranks, message, group)
        if len(names := {name for name, _, _ in ranks}) > 1:
            raise UsageError(
                f"the ranks reached different embeddings in one backward pass: {sorted(names)}\n"
                "  call the same embeddings in the same order on every rank, if need be with no ids"
            )
        total = sum_of([RowGradients(*map(torch.from_numpy, arrays)) for _, *arrays in ranks])
        return RowGradients(total.ids, total.values / len(ranks))

    def _push(self, gradients: RowGradients, group: Any) -> None:
        if group is None:
            return self._table.push(gradients.ids.numpy(), gradients.values.numpy())
        failure = None
        if torch.distributed.get_rank(group) == 0:
            try:
                self._push(gradients, None)
                self._table.flush()
            except Error as error:
                failure = str(error)
        # This exchange also keeps every rank from reading rows before the push has been applied.
        failures: list[Any] = [None] * torch.distributed.get_world_size(group)
        torch.distributed.all_gather_object(failures, failure, group)
        if failures[0] is not None:
            raise Error(failures[0])
