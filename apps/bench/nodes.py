"""Starts node processes on loopback for a benchmark."""

import ctypes
import os
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from runs import BUILD, on_cores


@dataclass(frozen=True)
class Node:
    pid: int
    address: str

    def cpu_seconds(self) -> float:
        """Reads the process's CPU clock, which is far finer than the ticks in /proc."""
        clock = ctypes.c_int()
        if error := ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)):
            raise OSError(error, os.strerror(error))
        return time.clock_gettime(clock.value)

    def bytes_moved(self) -> int:
        """Returns the bytes that the node has sent and received over its open connections."""
        command = ["ss", "--tcp", "--info", "--processes", "--oneline", "dst", "127.0.0.1"]
        own = (
            line
            for line in subprocess.check_output(command, text=True).splitlines()
            if f"pid={self.pid}," in line
        )
        return sum(map(int, re.findall(r"bytes_(?:acked|received):(\d+)", " ".join(own))))


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


@contextmanager
def node(*flags: str, build: Path = BUILD) -> Iterator[Node]:
    command = on_cores(2, build / "troupe", "node", "--log-level", "error", *flags)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Node(process.pid, process.stdout.readline().strip())
        finally:
            process.kill()


@contextmanager
def cluster(*roles: str, build: Path = BUILD) -> Iterator[list[Node]]:
    """Starts a master, and then a node for each of `roles`. One of `roles` must be the shard."""
    with ExitStack() as stack:
        master = stack.enter_context(node("--role", "master", build=build))
        yield [master] + [
            stack.enter_context(node("--role", role, "--master", master.address, build=build))
            for role in roles
        ]
