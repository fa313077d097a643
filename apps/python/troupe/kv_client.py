"""DGL's KVClient."""

import json
import math
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import command, floats_of, ids_of, security, security_options
from ._lifetime import at_exit
from .errors import Error, UsageError
from .namebook import DATA, FACTS, FACTS_WIDTH, FAREWELLS, PART, Namebook, address_in


class KVClient:
    """Every call goes through a server, so handlers are needed only there."""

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

    def connect(self) -> None:
        """Returns when all servers and all clients are there."""
        master = address_in(self._namebook, 0)
        # Only the servers know how many clients make the group.
        self._connection = alone = _native.KvClient(master, 1, security(), self._timeout)
        self._create(FACTS, FACTS_WIDTH, [0])
        self._create(FAREWELLS, 1, [0])
        self._connection = None
        self._facts = json.loads(alone.pull(FACTS, ids_of([0])).astype(np.uint8).tobytes())
        self._connection = alone
        try:
            servers = len(self._namebook)
            self._wait("every server has started", lambda: self._servers_at(master) >= servers)
            clients = self._facts["clients"]
            self._connection = _native.KvClient(master, clients, security(), self._timeout)
        except BaseException:
            self.close()  # Its place is free again.
            raise
        alone.close()
        self._id, self._machine = self._connection.seat()
        at_exit(self.close)
        print(f"KVClient {self._id} connect to kvstore successfully!")

    def set_partition_book(self, name: str, partition_book: ArrayLike | None = None) -> None:
        """Each id's machine. With no book it waits until another client has given one."""
        if partition_book is not None:
            self._create(name, math.prod(self._row_shape(name)), partition_book)
        elif name not in self._facts.get(PART, ()):
            self._row_shape(name)
            self._wait(f"a client has given the book of {name!r}", lambda: self._exists(name))

    def push(self, name: str, id_tensor: ArrayLike, data_tensor: ArrayLike) -> None:
        """It does not wait. A failure is raised by the next `barrier` or `shut_down`."""
        self._open(name)
        ids, rows = ids_of(id_tensor), floats_of(data_tensor)
        if len(rows) != len(ids):
            raise UsageError(
                f"{name}: {len(ids)} ids need as many rows, not the shape {rows.shape}"
            )
        self._client.push(name, ids, rows)

    def pull(self, name: str, id_tensor: ArrayLike) -> NDArray[np.float32]:
        """In the order asked, and with all that this client has pushed."""
        self._open(name)
        return self._client.pull(name, ids_of(id_tensor)).reshape(-1, *self._row_shape(name))

    def barrier(self) -> None:
        self._client.barrier()

    def shut_down(self) -> None:
        """The servers end once every client has, or ten seconds from now."""
        self._leave(shuts_down=True)

    def close(self) -> None:
        """Leaves the servers running. It is called as the process ends."""
        self._leave(shuts_down=False)

    def get_id(self) -> int:
        return self._id

    def get_machine_id(self) -> int:
        if self._id < 0:
            raise UsageError("call connect first")
        if self._machine is None:
            raise UsageError("this client is on none of the namebook's machines")
        return self._machine

    def get_addr(self) -> str:
        """A client listens on no port, so this is HOST:PID."""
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

    def _create(self, name: str, width: int, book: ArrayLike) -> None:
        machines = np.minimum(ids_of(book), 2**32 - 1).astype(np.uint32)
        self._client.create(name, width, "hosted", "{}", 0, machines)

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
            self._create(name + PART, 1, [])
            ids = np.arange(self._facts[PART][name][0], dtype=np.uint64)
            self.set_partition_book(name, self._client.pull(name + PART, ids).astype(np.int64))
        self._opened.add(name)

    def _servers_at(self, master: str) -> int:
        return len(command("status", master=master, **security_options())["nodes"])

    def _wait(self, what: str, holds: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._timeout
        while not holds():
            if time.monotonic() > deadline:
                raise Error(f"it has waited {self._timeout} s, in vain, until {what}")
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
