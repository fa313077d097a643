"""The master client, which shares RecordIO files among programs with their own training loop."""

import os
import pickle
from collections.abc import Callable, Iterator
from typing import Any

from . import _native
from ._arguments import Paths, paths_of, security


class client:
    """Reads this program's share of the records that a master hands out.

    Call it as client(addr, buf_size), or as in later Paddle, client(addr, timeout_sec, buf_size).
    """

    def __init__(
        self,
        addr: str,
        *sizes: int,
        buf_size: int | None = None,
        timeout_sec: int | None = None,
        name: str = "",
        chunks_per_task: int = 10,
        timeout: int = 600,
    ) -> None:
        # `timeout_sec` is ignored. In Paddle it limited the wait for etcd, and the values that
        # programs pass are far too short to wait for a master that restarts.
        if len(sizes) > 2:
            raise TypeError("client takes an address and at most two numbers")
        records = buf_size if buf_size is not None else sizes[-1] if sizes else 1024
        self._client = _native.MasterClient(
            addr, name, chunks_per_task, max(records, 1), security(), timeout
        )
        self._pass = 0
        self._begun = False
        self._gives_codes = False

    def set_dataset(self, paths: Paths) -> None:
        """Names the files to read. Reading starts in the pass that other clients have reached."""
        current = self._client.set_dataset([os.fsencode(path) for path in paths_of(paths)])
        if not self._begun:
            self._pass = max(self._pass, current)

    def next_record(self) -> Any:
        """Returns a record's bytes, or None at the end of a pass. The next call starts a new pass.

        After `paddle_start_get_records`, the result is (record, 0), or (None, -2) at the end of the
        pass.
        """
        if not self._gives_codes:
            return self._next()
        record = self._client.next_record()
        return record, -2 if record is None else 0

    NextRecord = next_record

    def __iter__(self) -> Iterator[bytes]:
        """Yields the remaining records of the current pass."""
        return iter(self._next, None)

    def paddle_start_get_records(self, pass_id: int) -> None:
        self._client.start_pass(pass_id)
        self._pass, self._begun, self._gives_codes = pass_id, True, True

    def request_save_model(self, trainer_id: object, block_ms: int) -> int:
        """Returns 1 if this trainer should save the model, and otherwise 0.

        The master chooses one trainer, and refuses the others for `block_ms` milliseconds.
        """
        return int(self._client.request_save_model(str(trainer_id), block_ms))

    def close(self) -> None:
        """Disconnects. The master gives this client's unfinished tasks to the other clients."""
        self._client.close()

    release = close

    def __enter__(self) -> "client":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _next(self) -> bytes | None:
        if not self._begun:
            self._client.start_pass(self._pass)
            self._begun = True
        record = self._client.next_record()
        if record is None:
            self._pass, self._begun = self._pass + 1, False
        return record


def cloud_reader(
    paths: Paths, etcd_endpoints: str, timeout_sec: int = 5, buf_size: int = 64
) -> Callable[[], Iterator[Any]]:
    """Returns a function that yields one pass of unpickled records each time it is called.

    `etcd_endpoints` keeps Paddle's name, but must be the master's address.
    """
    records = client(etcd_endpoints, timeout_sec, buf_size)
    records.set_dataset(paths)
    return lambda: (pickle.loads(record, encoding="latin1") for record in records)
