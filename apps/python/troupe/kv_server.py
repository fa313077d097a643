"""DGL's KVServer. Its tensors are NumPy arrays, so handlers written for DGL can index them."""

import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import floats_of, security, stop_cluster
from ._lifetime import ending
from .errors import Error, UsageError
from .namebook import (
    DATA,
    FACTS,
    FAREWELLS,
    G2L,
    NEW_TENSORS,
    PART,
    Namebook,
    address_in,
    as_row,
    machines_in,
    message_in,
)

# The values are NumPy arrays, or what a subclass's `_for_handlers` makes of them.
Tensors = dict[str, Any]

# After one client calls `shut_down`, the servers wait this many seconds for the others to finish.
GRACE_SECONDS = 10


class KVServer:
    """Serves the rows of named tensors to KVClients.

    The first server of each machine holds that machine's rows. The machine's other servers accept
    the same calls, with no tensors, and stay idle.
    """

    def __init__(
        self,
        server_id: int,
        server_namebook: Namebook,
        num_client: int,
        queue_size: int = 20 << 30,
        net_type: str = "socket",
    ) -> None:
        if server_id not in server_namebook:
            raise UsageError(
                f"there is no server {server_id}: the namebook lists {len(server_namebook)} servers"
            )
        if net_type != "socket":
            raise UsageError(f"net_type must be 'socket', not {net_type!r}")
        self._id, self._namebook, self._clients = server_id, server_namebook, num_client
        self._data_store: Tensors = {}
        self._messages = 0

    def init_data(self, name: str, data_tensor: ArrayLike | None = None) -> None:
        """Stores a copy of this machine's rows of the tensor `name`."""
        self._keep(name + DATA, data_tensor, np.float32)

    def set_global2local(self, name: str, global2local: ArrayLike | None = None) -> None:
        self._keep(name + G2L, global2local, np.int64)

    def set_partition_book(self, name: str, partition_book: ArrayLike | None = None) -> None:
        """Says which machine holds each id of the tensor `name`, so that no client has to."""
        self._keep(name + PART, partition_book, np.int64)

    def start(self) -> None:
        """Serves requests until a client calls `shut_down`."""
        # The node only borrows `host`, so this variable must keep it alive until the node closes.
        host = _Host(self)
        role = "shard" if self._holds_rows() else "feeder"
        node = _native.Node(
            [role, "master"] if self._id == 0 else [role],
            security(),
            master="" if self._id == 0 else address_in(self._namebook, 0),
            listen=self.get_addr(),
            shards=machines_in(self._namebook),
            rank=self.get_machine_id(),
            host=host,
        )
        try:
            print(
                f"KVStore service {self._id} start successfully! Listen for request ...", flush=True
            )
            node.wait()
        finally:
            node.close()
            host.close()
        print(f"Exit KVStore service {self._id}, solved message count: {self._messages}")

    def get_id(self) -> int:
        return self._id

    def get_addr(self) -> str:
        return address_in(self._namebook, self._id)

    def get_machine_id(self) -> int:
        return int(self._namebook[self._id][0])

    def get_group_count(self) -> int:
        return int(self._namebook[self._id][3])

    def get_message_count(self) -> int:
        return self._messages

    def print(self) -> None:
        print(f"server {self._id} of machine {self.get_machine_id()}, at {self.get_addr()}")
        for name, tensor in self._data_store.items():
            print(f"  {name} {tuple(tensor.shape)}")

    def _push_handler(
        self, name: str, ID: NDArray[np.int64], data: NDArray[Any], target: Tensors
    ) -> None:
        """Applies a push. `ID` holds local row numbers, and `name` ends with "-data-"."""
        target[name][ID] = data

    def _pull_handler(self, name: str, ID: NDArray[np.int64], target: Tensors) -> Any:
        return target[name][ID]

    def _for_handlers(self, array: NDArray[Any]) -> Any:
        """Returns `array` in the form that the handlers work with, and does not copy it."""
        return array

    def _from_handlers(self, values: Any) -> Any:
        """Undoes `_for_handlers`."""
        return values

    def _holds_rows(self) -> bool:
        here = (
            number for number, entry in self._namebook.items() if entry[0] == self.get_machine_id()
        )
        return self._id == min(here)

    def _keep(self, key: str, tensor: ArrayLike | None, dtype: type) -> None:
        if (tensor is not None) != self._holds_rows():
            raise UsageError(
                f"{key}: a machine's first server must pass this tensor, and no other server may"
            )
        if tensor is not None:
            self._data_store[key] = np.asarray(tensor, dtype).copy()


class _Host:
    """Passes the pulls and pushes that a node receives to a KVServer's handlers, one at a time."""

    def __init__(self, server: KVServer) -> None:
        self._server, self._tensors = server, server._data_store
        self._owners: Tensors = {}
        self._present = 0
        self._ending: threading.Timer | None = None

    def pull(self, table: str, ids: NDArray[np.uint64]) -> NDArray[np.float32]:
        if table == FACTS:
            self._greet()
            return as_row(self._facts())
        if table.endswith(PART):
            return floats_of(self._array(table)[ids])
        rows = self._server._for_handlers(self._rows(table, ids))
        values = self._server._pull_handler(table + DATA, rows, self._tensors)
        return floats_of(self._server._from_handlers(values))

    def push(self, table: str, ids: NDArray[np.uint64], values: NDArray[np.float32]) -> None:
        if table == FAREWELLS:
            return self._farewell(shuts_down=bool(values[0]))
        if table == NEW_TENSORS:
            return self._make_tensor(**message_in(values))
        rows = self._rows(table, ids)
        data = values.reshape(len(ids), *self._tensors[table + DATA].shape[1:])
        given = self._server._for_handlers
        self._server._push_handler(table + DATA, given(rows), given(data), self._tensors)

    def close(self) -> None:
        if self._ending:
            self._ending.cancel()
            self._ending.join()

    def _array(self, key: str) -> Any:
        return self._server._from_handlers(self._tensors[key])

    def _make_tensor(self, name: str, row_shape: list[int], target: str) -> None:
        """Makes zeros in the places of `target`'s rows. Several clients may ask for the same."""
        if target + DATA not in self._tensors:
            return  # This machine has none of the rows.
        shape = len(self._tensors[target + DATA]), *row_shape
        if name + DATA not in self._tensors:
            self._tensors[name + DATA] = self._server._for_handlers(np.zeros(shape, np.float32))
            for suffix in G2L, PART:
                if target + suffix in self._tensors:
                    self._tensors[name + suffix] = self._tensors[target + suffix]
        elif self._array(name + DATA).shape != shape:
            raise UsageError(
                f"the tensor {name!r} has been made with another shape\n"
                "  give init_data the same arguments in every client"
            )

    def _facts(self) -> dict[str, Any]:
        def by_name(suffix: str) -> dict[str, Any]:
            tensors = self._tensors.items()
            return {key.removesuffix(suffix): t.shape for key, t in tensors if key.endswith(suffix)}

        return {"clients": self._server._clients, DATA: by_name(DATA), PART: by_name(PART)}

    def _rows(self, name: str, ids: NDArray[np.uint64]) -> NDArray[np.int64]:
        self._server._messages += 1
        if name + DATA not in self._tensors:
            raise UsageError(f"this machine has no tensor {name!r}")
        size = len(self._tensors[name + DATA])
        wanted = ids.view(np.int64)
        rows = self._array(name + G2L)[wanted] if name + G2L in self._tensors else wanted
        wrong = (rows < 0) | (rows >= size)
        if name + G2L in self._tensors and not wrong.any():
            # A global2local map usually sends other machines' ids to row 0, so a wrong partition
            # book shows up as two ids that share a row.
            if name not in self._owners:
                self._owners[name] = np.full(size, -1)
            owners = self._owners[name]
            fresh = owners[rows] < 0
            owners[rows[fresh]] = wanted[fresh]
            wrong = owners[rows] != wanted
        if wrong.any():
            raise UsageError(
                f"{name}: id {wanted[wrong][0]} has no row of its own on this machine\n"
                "  check the partition book against global2local"
            )
        return rows

    def _greet(self) -> None:
        if self._present == self._server._clients:
            raise UsageError(
                f"the servers have num_client={self._present}, and that many are connected\n"
                "  start the servers with num_client set to the total number of clients"
            )
        self._present += 1

    def _farewell(self, shuts_down: bool) -> None:
        self._present -= 1
        all_gone = self._present == 0
        if self._ending and all_gone:
            self._ending.cancel()
        elif self._ending or not shuts_down:
            return
        wait = 0 if all_gone else GRACE_SECONDS
        self._ending = threading.Timer(wait, self._stop_servers)
        self._ending.start()

    def _stop_servers(self) -> None:
        try:
            stop_cluster(self._server.get_addr())
        except Error:
            # A process that is ending closes its server without waiting for this thread.
            if not ending.is_set():
                raise
