"""DGL's KVClient."""

import math
import os
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import command, floats_of, ids_of, security, security_options
from ._lifetime import at_exit
from .errors import Error, UsageError
from .namebook import (
    DATA,
    FACTS,
    FACTS_WIDTH,
    FAREWELLS,
    NEW_TENSORS,
    PART,
    Namebook,
    address_in,
    as_row,
    machines_in,
    message_in,
)


class KVClient:
    """Pulls rows from KVServers and pushes rows to them.

    Every call goes through a server, so only servers need push and pull handlers.
    """

    def __init__(
        self,
        server_namebook: Namebook,
        queue_size: int = 20 << 30,
        net_type: str = "socket",
        *,
        timeout: int = 600,
    ) -> None:
        if net_type != "socket":
            raise UsageError(f"net_type must be 'socket', not {net_type!r}")
        self._namebook, self._timeout = server_namebook, timeout
        self._connection: _native.KvClient | None = None
        self._id = -1
        self._machine: int | None = None
        self._facts: dict[str, Any] = {}
        self._opened: set[str] = set()
        # `_books` keeps the partition books that this client has given, for `init_data`.
        self._books: dict[str, NDArray[np.uint32]] = {}

    def connect(self) -> None:
        """Connects to the servers, and waits until all servers and all clients have started."""
        master = address_in(self._namebook, 0)
        # Only the servers know the number of clients, so first connect as a group of one to ask.
        self._connection = alone = _native.KvClient(master, 1, security(), self._timeout)
        self._create(FACTS, FACTS_WIDTH, [0])
        self._create(FAREWELLS, 1, [0])
        self._connection = None
        self._facts = message_in(alone.pull(FACTS, ids_of([0])))
        self._connection = alone
        try:
            servers = len(self._namebook)
            self._wait("every server to start", lambda: self._servers_at(master) >= servers)
            clients = self._facts["clients"]
            self._connection = _native.KvClient(master, clients, security(), self._timeout)
        except BaseException:
            self.close()  # Closing frees this client's place for another client.
            raise
        alone.close()
        self._id, self._machine = self._connection.seat()
        at_exit(self.close)
        print(f"KVClient {self._id} connect to kvstore successfully!")

    def set_partition_book(self, name: str, partition_book: ArrayLike | None = None) -> None:
        """Says which machine holds each id of the tensor `name`.

        With no `partition_book`, the call waits until another client has given one.
        """
        if partition_book is not None:
            width = math.prod(self._row_shape(name))
            self._books[name] = self._create(name, width, partition_book)
        elif name not in self._facts.get(PART, ()):
            self._row_shape(name)
            self._wait(
                f"a client to give the partition book of {name!r}", lambda: self._exists(name)
            )

    def init_data(self, name: str, shape: Sequence[int], dtype: Any, target_name: str) -> None:
        """Has the servers make a tensor of zeros, whose rows are placed like `target_name`'s.

        Every client must call it, and it returns once all of them have.
        """
        self._row_shape(target_name)
        sizes = [int(size) for size in shape]
        if not name or name in self._facts[DATA]:
            raise UsageError(f"init_data needs a name that no tensor has yet, not {name!r}")
        if min(sizes, default=0) < 1:
            raise UsageError(f"{name}: the shape must have sizes of 1 or more, not {sizes}")
        if "float32" not in str(dtype):
            raise UsageError(f"{name}: the store holds only float32, not {dtype}")
        try:
            if self._id == 0 and target_name in self._facts[PART].keys() - self._books.keys():
                self._books[target_name] = self._book_on_servers(target_name)
            # No client can read a book that another has given, so those that have it do the work.
            if target_name in self._books:
                self._make_tensor(name, sizes, target_name)
        finally:
            self.barrier()
            is_made = self._exists(name)
            # After a failure, no client may try again until all have seen that failure.
            self.barrier()
        if not is_made:
            raise UsageError(
                f"no client could make the tensor {name!r}\n  give {target_name!r} a partition "
                f"book first, and check that the book has {sizes[0]} ids"
            )
        self._facts[DATA][name] = sizes

    def push(self, name: str, id_tensor: ArrayLike, data_tensor: ArrayLike) -> None:
        """Sends rows without waiting. The next `barrier` or `shut_down` raises any failure."""
        self._open(name)
        ids, rows = ids_of(id_tensor), floats_of(data_tensor)
        if len(rows) != len(ids):
            raise UsageError(
                f"{name}: {len(ids)} ids need as many rows, but the data has shape {rows.shape}"
            )
        self._client.push(name, ids, rows)

    def pull(self, name: str, id_tensor: ArrayLike) -> NDArray[np.float32]:
        """Returns the ids' rows, in the order given. They reflect this client's earlier pushes."""
        self._open(name)
        return self._client.pull(name, ids_of(id_tensor)).reshape(-1, *self._row_shape(name))

    def barrier(self) -> None:
        self._client.barrier()

    def shut_down(self) -> None:
        """Disconnects, and stops the servers once all clients have left, or after ten seconds."""
        self._leave(shuts_down=True)

    def close(self) -> None:
        """Disconnects, and leaves the servers running. It is also called as the process ends."""
        self._leave(shuts_down=False)

    def get_id(self) -> int:
        return self._id

    def get_machine_id(self) -> int:
        if self._id < 0:
            raise UsageError("the client is not connected\n  call connect first")
        if self._machine is None:
            raise UsageError("this client is on none of the namebook's machines")
        return self._machine

    def get_addr(self) -> str:
        """Returns HOST:PID, because a client listens on no port."""
        return f"{socket.gethostname()}:{os.getpid()}"

    def get_data_name_list(self) -> list[str]:
        return list(self._facts.get(DATA, ()))

    def print(self) -> None:
        print(f"client {self._id} of machine {self._machine}, with {self.get_data_name_list()}")

    @property
    def _client(self) -> _native.KvClient:
        if self._connection is None:
            raise UsageError("the client is not connected\n  call connect first")
        return self._connection

    def _create(self, name: str, width: int, book: ArrayLike) -> NDArray[np.uint32]:
        """Creates a table, and returns its partition book as an array."""
        machines = np.minimum(ids_of(book), 2**32 - 1).astype(np.uint32)
        self._client.create(name, width, "hosted", "{}", 0, machines)
        return machines

    def _make_tensor(self, name: str, shape: list[int], target_name: str) -> None:
        book = self._books[target_name]
        if shape[0] != len(book):
            raise UsageError(
                f"{name}: the shape has {shape[0]} rows, but the partition book of "
                f"{target_name!r} has {len(book)} ids"
            )
        machines = np.arange(machines_in(self._namebook))
        self._create(NEW_TENSORS, FACTS_WIDTH, machines)
        order = as_row({"name": name, "row_shape": shape[1:], "target": target_name})
        self._client.assign(NEW_TENSORS, ids_of(machines), np.tile(order, len(machines)))
        self._books[name] = self._create(name, math.prod(shape[1:]), book)

    def _book_on_servers(self, name: str) -> NDArray[np.uint32]:
        self._create(name + PART, 1, [])
        ids = np.arange(self._facts[PART][name][0], dtype=np.uint64)
        return self._client.pull(name + PART, ids).astype(np.uint32)

    def _row_shape(self, name: str) -> list[int]:
        _ = self._client
        if name not in self._facts[DATA]:
            raise UsageError(
                f"there is no tensor {name!r}\n  server 0 has {self.get_data_name_list()}"
            )
        return list(self._facts[DATA][name][1:])

    def _exists(self, name: str) -> bool:
        try:
            return self._client.width(name) > 0
        except Error as error:
            if "no table" not in str(error):
                raise
            return False

    def _open(self, name: str) -> None:
        if name in self._opened:
            return
        self._row_shape(name)
        if not self._exists(name):
            if name not in self._facts[PART]:
                raise UsageError(
                    f"tensor {name!r} has no partition book\n  call set_partition_book"
                )
            self.set_partition_book(name, self._book_on_servers(name))
        self._opened.add(name)

    def _servers_at(self, master: str) -> int:
        return len(command("status", master=master, **security_options())["nodes"])

    def _wait(self, what: str, holds: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._timeout
        while not holds():
            if time.monotonic() > deadline:
                raise Error(f"timed out after {self._timeout} s of waiting for {what}")
            time.sleep(0.05)

    def _leave(self, shuts_down: bool) -> None:
        client, self._connection = self._connection, None
        if client is None:
            return
        try:
            client.flush()
        finally:
            with suppress(Error):  # The servers may have ended.
                client.assign(FAREWELLS, ids_of([0]), floats_of([shuts_down]))
            client.close()
