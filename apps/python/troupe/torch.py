"""Keeps a PyTorch model's sparse table on a cluster's shards."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import floats_of, ids_of, json_of, security


class Embedding(torch.nn.Module):  # type: ignore[misc]
    """As torch.nn.Embedding, for any 64-bit ids, shared by all processes that give its name.

    Its rows are not here: `backward` pushes their gradients, and the shards run `optimizer`,
    whose settings are the further keywords, such as learning_rate.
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
        # Empty, and there so that requires_grad_ on this module or one above it freezes the table.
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
        """With all that this process has pushed. Raises the failure of any such push."""
        rows = self._client.pull(self.name, ids_of(ids))
        self._client.flush()
        return rows.reshape(-1, self.embedding_dim)

    def assign(self, ids: ArrayLike, rows: ArrayLike) -> None:
        """Sets rows, such as pretrained ones."""
        self._client.assign(self.name, ids_of(ids), floats_of(rows))

    def extra_repr(self) -> str:
        return f"{self.name!r}, {self.embedding_dim}"

    def _push(self, ids: NDArray[np.uint64], gradient: Any) -> None:
        self._client.push(self.name, ids, floats_of(gradient.detach().cpu().numpy()))
