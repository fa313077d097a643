"""Shares RecordIO files among programs that have their own training loop."""

import os
import pickle
from collections.abc import Callable, Iterator
from typing import Any

from . import _native
from ._arguments import Paths, paths_of, security


class client:
    """client(addr, buf_size), or as Paddle later had it, client(addr, timeout_sec, buf_size)."""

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
        # timeout_sec was for reaching etcd, and is far too short for a master that starts again.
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
        """Reading starts in the pass that the other clients have come to."""
        current = self._client.set_dataset([os.fsencode(path) for path in paths_of(paths)])
        if not self._begun:
            self._pass = max(self._pass, current)

    def next_record(self) -> Any:
        """A record's bytes, or None when the pass is over. The call after that starts another.

        After `paddle_start_get_records` it is (record, 0), or (None, -2) at the pass's end.
        """
        if not self._gives_codes:
            return self._next()
        record = self._client.next_record()
        return record, -2 if record is None else 0

    NextRecord = next_record

    def __iter__(self) -> Iterator[bytes]:
        """The rest of the pass."""
        return iter(self._next, None)

    def paddle_start_get_records(self, pass_id: int) -> None:
        self._client.start_pass(pass_id)
        self._pass, self._begun, self._gives_codes = pass_id, True, True

    def request_save_model(self, trainer_id: object, block_ms: int) -> int:
        """1 for one trainer at a time, and otherwise 0."""
        return int(self._client.request_save_model(str(trainer_id), block_ms))

    def close(self) -> None:
        """Its unfinished tasks go to the others."""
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
    """Each call of the result is a pass, of unpickled records. It takes the master's address."""
    records = client(etcd_endpoints, timeout_sec, buf_size)
    records.set_dataset(paths)
    return lambda: (pickle.loads(record, encoding="latin1") for record in records)
