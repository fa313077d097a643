"""A handle to a table of the key-value store, which can be copied, pickled and forked."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import floats_of, ids_of, json_of, security
from .errors import Error


class RemoteTable:
    """Pulls and pushes a table's rows. Each process connects when it first uses the handle.

    A pickled handle holds the table's name and address, and none of its rows.
    """

    def __init__(self, name: str, width: int, master: str, timeout: int) -> None:
        self.name, self._width, self._master, self._timeout = name, width, master, timeout
        self._connection: tuple[int, _native.KvClient] | None = None

    def create(self, optimizer: str, settings: Mapping[str, float], init_range: float) -> None:
        client = _native.KvClient(self._master, 1, security(), self._timeout)
        no_book = np.empty(0, np.uint32)
        client.create(self.name, self._width, optimizer, json_of(settings), init_range, no_book)
        self._connection = os.getpid(), client

    def move_to(self, master: str) -> None:
        self._connection = os.getpid(), self._opened(master)
        self._master = master

    def pull(self, ids: ArrayLike) -> NDArray[np.float32]:
        rows = self._client.pull(self.name, ids_of(ids))
        self.flush()
        return rows.reshape(-1, self._width)

    def push(self, ids: ArrayLike, gradients: ArrayLike) -> None:
        """Sends gradients without waiting. The next `pull` or `flush` raises any failure."""
        self._client.push(self.name, ids_of(ids), floats_of(gradients))

    def assign(self, ids: ArrayLike, rows: ArrayLike) -> None:
        self._client.assign(self.name, ids_of(ids), floats_of(rows))

    def flush(self) -> None:
        """Waits until the shards have applied this process's pushes."""
        if self._connection is not None and self._connection[0] == os.getpid():
            self._connection[1].flush()

    def __deepcopy__(self, memo: object) -> "RemoteTable":
        # Copies share one connection, so that each of them reads what the others have pushed.
        return self

    def __getstate__(self) -> dict[str, Any]:
        self.flush()
        return self.__dict__ | {"_connection": None}

    @property
    def _client(self) -> _native.KvClient:
        if self._connection is None or self._connection[0] != os.getpid():
            self._connection = os.getpid(), self._opened(self._master)
        return self._connection[1]

    def _opened(self, master: str) -> _native.KvClient:
        """Connects to a table that exists. Creating it anew would hide that its rows are lost."""
        client = _native.KvClient(master, 1, security(), self._timeout)
        try:
            if (width := client.width(self.name)) != self._width:
                raise Error(f"its table has width {width}, not {self._width}")
        except Error as error:
            client.close()
            cause = str(error).partition("\n")[0]
            raise Error(
                f"the rows of the embedding {self.name!r} are not at {master}: {cause}\n"
                "  start that cluster with the --state folder that it was trained with, or give "
                "the cluster's new address to the embedding's connect"
            ) from None
        return client
