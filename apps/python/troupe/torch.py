"""Keeps a PyTorch model's sparse table on a cluster's shards."""

from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch.nn.parallel import DistributedDataParallel

from . import _grad_scaler
from ._arguments import ids_of
from ._remote_table import RemoteTable
from ._table_gradients import RowGradients, TableGradients

_grad_scaler.install()


class Embedding(torch.nn.Module):  # type: ignore[misc]
    """An embedding like torch.nn.Embedding, whose rows are on the shards and take any 64-bit id.

    All processes that give the same `name` share the table, and so do copies of the module.
    `backward` pushes the rows' gradients, and the shards apply `optimizer` to them. Extra keyword
    arguments, such as learning_rate, are that optimiser's settings.

    Under a GradScaler the push waits for the scaler's `step`. Under DistributedDataParallel the
    ranks' gradients are averaged first.
    """

    def __init__(
        self,
        name: str,
        embedding_dim: int,
        master: str,
        optimizer: str = "adagrad",
        init_range: float = 0.01,
        timeout: int = 600,
        **settings: float,
    ) -> None:
        super().__init__()
        self.name, self.embedding_dim = name, embedding_dim
        # `learns` is an empty parameter. It exists so that requires_grad_(False), on this module or
        # on one that contains it, freezes the table. It has one dimension, because PyTorch 1 cannot
        # broadcast an empty matrix to the ranks of DistributedDataParallel.
        self.learns = torch.nn.Parameter(torch.empty(0))
        if "lr" in settings:
            settings["learning_rate"] = settings.pop("lr")
        self._table = RemoteTable(name, embedding_dim, master, timeout)
        self._table.create(optimizer, settings, init_range)
        self._gradients = TableGradients(self._table)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        distinct, places = torch.unique(input, return_inverse=True)
        ids = ids_of(distinct.cpu().numpy())
        rows = torch.from_numpy(self.rows(ids)).to(input.device)
        if self.learns.requires_grad and torch.is_grad_enabled():
            rows = self._tracked(ids, rows)
        return torch.nn.functional.embedding(places, rows)

    def rows(self, ids: ArrayLike) -> NDArray[np.float32]:
        """Returns the ids' rows after this module's earlier pushes, or raises if one failed."""
        return self._table.pull(ids)

    def assign(self, ids: ArrayLike, rows: ArrayLike) -> None:
        """Overwrites the rows of `ids`, for example with pretrained values."""
        self._table.assign(ids, rows)

    def connect(self, master: str) -> None:
        """Uses the table of the same name at another address, to which its cluster has moved."""
        self._table.move_to(master)

    def extra_repr(self) -> str:
        return f"{self.name!r}, {self.embedding_dim}"

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *more: Any) -> None:
        # Earlier versions saved `learns` as an empty matrix.
        if (key := prefix + "learns") in state_dict:
            state_dict[key] = state_dict[key].flatten()
        super()._load_from_state_dict(state_dict, prefix, *more)

    def _tracked(self, ids: NDArray[np.uint64], rows: torch.Tensor) -> torch.Tensor:
        """Returns `rows` as a tensor whose gradient goes to the table."""
        parallel = DistributedDataParallel._get_active_ddp_module()
        # Under `join`, a rank that has run out of data could not take part in the averaging.
        averages = parallel is not None and not parallel._join_config.enable
        group = parallel.process_group if averages else None
        accumulates = averages and not parallel.require_backward_grad_sync
        # A checkpointed module runs its forward pass inside the backward pass that was scaled.
        outer_scaler = _grad_scaler.of_this_backward()

        def receive(gradient: Any) -> None:
            # A second backward pass through the same rows would add to `gradient` in place.
            values = gradient.detach().to("cpu", copy=True)
            self._gradients.add(RowGradients(torch.from_numpy(ids.view(np.int64)), values))
            if not accumulates:
                scaler = _grad_scaler.of_this_backward() or outer_scaler
                _grad_scaler.after_backward(partial(self._gradients.send, group, scaler))

        rows.requires_grad_().register_hook(receive)
        # DistributedDataParallel waits for a gradient of every parameter, even of an empty one.
        return rows if parallel is None else rows + self.learns.sum().to(rows)
