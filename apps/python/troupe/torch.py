"""Keeps a PyTorch model's sparse table on a cluster's shards."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import floats_of, ids_of, json_of, security


class Embedding(torch.nn.Module):  # type: ignore[misc]
    """An embedding like torch.nn.Embedding, whose rows are on the shards and take any 64-bit id.

    All processes that give the same `name` share the table. `backward` pushes the rows' gradients,
    and the shards apply `optimizer` to them. Extra keyword arguments, such as learning_rate, are
    that optimiser's settings.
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
        # on one that contains it, freezes the table.
        self.learns = torch.nn.Parameter(torch.empty(0, embedding_dim))
        if "lr" in settings:
            settings["learning_rate"] = settings.pop("lr")
        self._client = _native.KvClient(master, 1, security(), timeout)
        no_book = np.empty(0, np.uint32)
        self._client.create(name, embedding_dim, optimizer, json_of(settings), init_range, no_book)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        distinct, places = torch.unique(input, return_inverse=True)
        ids = ids_of(distinct.cpu().numpy())
        rows = torch.from_numpy(self.rows(ids)).to(input.device)
        if self.learns.requires_grad and torch.is_grad_enabled():
            rows.requires_grad_().register_hook(lambda gradient: self._push(ids, gradient))
        return torch.nn.functional.embedding(places, rows)

    def rows(self, ids: ArrayLike) -> NDArray[np.float32]:
        """Returns the ids' rows after this module's earlier pushes, or raises if one failed."""
        rows = self._client.pull(self.name, ids_of(ids))
        self._client.flush()
        return rows.reshape(-1, self.embedding_dim)

    def assign(self, ids: ArrayLike, rows: ArrayLike) -> None:
        """Overwrites the rows of `ids`, for example with pretrained values."""
        self._client.assign(self.name, ids_of(ids), floats_of(rows))

    def extra_repr(self) -> str:
        return f"{self.name!r}, {self.embedding_dim}"

    def _push(self, ids: NDArray[np.uint64], gradient: Any) -> None:
        self._client.push(self.name, ids, floats_of(gradient.detach().cpu().numpy()))
