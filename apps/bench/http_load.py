"""Starts an HTTP server on one core, and loads it with wrk from another."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from nodes import Node, free_address
from runs import BINARY, CORES, HERE, Result, on_cores

PREDICT = "/v1/models/model:predict"


@dataclass(frozen=True)
class Server(Node):
    def ask(self, path: str, body: str | None = None) -> Result:
        url, data = f"http://{self.address}{path}", None if body is None else body.encode()
        with build_opener(ProxyHandler({})).open(url, data, timeout=30) as answer:
            result: Result = json.load(answer)
            return result

    def version(self) -> str:
        return str(self.ask("/v2/models/model/ready")["model_version"])

    def memory(self, field: str = "VmRSS") -> int:
        """Returns the resident bytes, including mapped files. The field VmHWM has their peak."""
        found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        assert found
        return 1024 * int(found[1])


def off_the_server_core(*words: object) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, CORES[:-1] or CORES)), *map(str, words)]


@contextmanager
def ready_server(address: str, *words: object) -> Iterator[Server]:
    with subprocess.Popen(on_cores(1, *words)) as process:
        try:
            server = Server(process.pid, address)
            deadline = time.monotonic() + 120
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(OSError):
                    server.ask("/v2/health/ready")
                    break
                time.sleep(0.05)
            else:
                sys.exit(f"this server did not get ready: {' '.join(map(str, words))}")
            yield server
        finally:
            process.kill()


@contextmanager
def serving(*words: object) -> Iterator[Server]:
    address = free_address()
    flags = "--listen", address, "--threads", 1, "--log-level", "warn"
    with ready_server(address, BINARY, "serve", *words, *flags) as server:
        yield server


def write_bodies(path: Path, requests: Iterable[list[str]]) -> Path:
    path.write_text("".join(json.dumps({"instances": rows}) + "\n" for rows in requests))
    return path


@contextmanager
def under_load(
    server: Server, bodies: Path | None, connections: int, pause_ms: float = 0, rate: float = 0
) -> Iterator[Result]:
    """Sends requests until the block ends, and then fills in the result that it has yielded.

    Without `bodies` the requests are health checks. Each connection pauses after each answer.
    With `rate`, the pauses are chosen to give that many requests a second.
    """
    url = f"http://{server.address}{PREDICT if bodies else '/v2/health/live'}"
    flags = "-t", 1, "-c", connections, "-d", "24h", "--timeout", "10s", "-s", HERE / "requests.lua"
    pause_ms = 1000 * connections / rate if rate else pause_ms
    settings = {"PAUSE_MS": str(pause_ms), "RATE": str(rate)}
    settings |= {"BODIES": str(bodies)} if bodies else {}
    command = off_the_server_core("wrk", *flags, url)
    result: Result = {}
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE) as wrk:
        try:
            before = server.cpu_seconds()
            yield result
            wrk.send_signal(signal.SIGINT)
            result |= json.loads(wrk.communicate(timeout=60)[0].splitlines()[-1])
        finally:
            wrk.kill()
    result["requests_per_second"] = result["requests"] / result["seconds"]
    result["busy"] = (server.cpu_seconds() - before) / result["seconds"]


def peak_rate(server: Server, bodies: Path | None, seconds: float, connections: int = 32) -> Result:
    with under_load(server, bodies, connections) as result:
        time.sleep(seconds)
    if result["failed"]:
        sys.exit(f"{result['failed']} of {result['requests']} requests failed")
    return result
