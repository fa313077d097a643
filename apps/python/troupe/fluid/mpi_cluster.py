"""Runs a troupe cluster on the ranks of an MPI job.

MPI only coordinates the ranks, for example by passing on the master's address. Parameters travel
over troupe's own connections.
"""

import atexit
import socket
import sys
import time
from collections.abc import Callable
from typing import Any

from .. import _native
from .._arguments import address_of, security, stop_cluster
from ..errors import Error, UsageError


def _meet(ranks: Any) -> None:
    """Waits for all `ranks`. MPI's blocking barrier would keep a core busy and ignore Ctrl-C."""
    meeting = ranks.Ibarrier()
    while not meeting.Test():
        time.sleep(0.005)


def _gathered(ranks: Any, value: Any) -> list[Any]:
    _meet(ranks)
    return list(ranks.allgather(value))


def _agree(ranks: Any, call: str) -> None:
    """Waits for all `ranks`, and raises instead of hanging if one of them is in another call."""
    for other in set(_gathered(ranks, call)) - {call}:
        raise UsageError(
            f"this rank calls {call} while another calls {other}\n"
            "  all workers must make the same calls; a run's filelist may be empty"
        )


class Instance:
    """This process's place in the MPI job.

    Rank 0 hosts the master as well as a shard. A rank that ends before `stop` aborts all ranks.
    """

    def __init__(self) -> None:
        from mpi4py import MPI

        self._all = MPI.COMM_WORLD
        self._rankid: int = self._all.Get_rank()
        if self.get_node_cnt() % 2 != 0:
            raise UsageError(
                "half of the ranks are servers, so their number must be even, "
                f"not {self.get_node_cnt()}\n"
                "  start the program with mpirun -n 2, 4, ..."
            )
        atexit.register(self._abort)
        self._hosts = _gathered(self._all, socket.gethostname())
        self._peers = self._all.Split(self._rankid % 2, self._rankid)
        self._listen = "127.0.0.1:0" if len(set(self._hosts)) == 1 else "0.0.0.0:0"
        self._master = ""
        self._server: _native.Node | None = None

    def is_server(self) -> bool:
        return self._rankid % 2 == 0

    def is_worker(self) -> bool:
        return not self.is_server()

    def is_first_worker(self) -> bool:
        return self._rankid == 1

    def get_worker_index(self) -> int:
        return self._rankid // 2

    get_server_index = get_worker_index

    def get_node_cnt(self) -> int:
        return int(self._all.Get_size())

    def barrier_all(self) -> None:
        self._all_call("barrier_all")

    def barrier_worker(self) -> None:
        if self.is_worker():
            _agree(self._peers, "barrier_worker")

    def _all_call(self, call: str) -> None:
        if self.is_worker():
            _agree(self._peers, call)
        _agree(self._all, call)

    def _start(self, as_server: bool) -> str:
        """Starts the servers' nodes, and returns the master's address. Every rank must call it."""
        if as_server != self.is_server():
            raise UsageError(f"rank {self._rankid} is not a {'server' if as_server else 'worker'}")
        self._all_call("init_server or init_worker")
        if self._rankid == 0:
            shards = self.get_node_cnt() // 2
            self._server = _native.Node(
                ["master", "shard"], security(), listen=self._listen, shards=shards
            )
            host, port = self._server.address().rsplit(":", 1)
            self._master = address_of(self._hosts[0] if host == "0.0.0.0" else host, port)
        self._master = _gathered(self._all, self._master)[0]
        if as_server and self._rankid > 0:
            self._server = _native.Node(
                ["shard"], security(), self._master, self._listen, rank=self._rankid // 2
            )
        self.barrier_all()
        return self._master

    def _together(self, job: Any, files: list[str], threads: int, submit: Callable[[], Any]) -> Any:
        """Runs one job on the files of all workers.

        Each worker joins the cluster with its `files`, and the first worker calls `submit`. Every
        worker then returns that call's result, or raises its error.
        """
        if not self.is_worker() or not self._master:
            raise UsageError("only a worker may call run, and only after init_worker")
        _agree(self._peers, "run")
        if any(other != job for other in _gathered(self._peers, job)):
            raise UsageError("all workers must run the same program, with the same feed and pipe")
        if not any(_gathered(self._peers, len(files))):
            raise UsageError("every worker's filelist is empty")
        node = _native.Node(
            ["feeder", "trainer"],
            security(),
            self._master,
            self._listen,
            threads=threads,
            train=files,
            allowed_pipes=[job["input"]["pipe"]],
        )
        try:
            try:
                outcome = submit() if self.is_first_worker() else None
            except Error as error:
                outcome = error
            outcome = _gathered(self._peers, outcome)[0]
        finally:
            node.close()
        # Wait until every worker has closed its node, or the master could use it for the next job.
        self.barrier_worker()
        if isinstance(outcome, Error):
            raise outcome
        return outcome

    def _stop(self) -> None:
        self._all_call("stop")
        if self._server:
            if self._rankid == 0:
                stop_cluster(self._master)
            _meet(self._peers)
            self._server.close()
        self.barrier_all()
        atexit.unregister(self._abort)

    def _abort(self) -> None:
        print(
            f"troupe: rank {self._rankid} has ended without calling stop",
            file=sys.stderr,
            flush=True,
        )
        sys.stdout.flush()
        self._all.Abort(1)
