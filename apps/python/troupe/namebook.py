"""The list of servers and the reserved table names that KVServer and KVClient share."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import Path, address_of, floats_of, json_of

# A namebook maps a server's id to its machine's id, its IP address, its port, and the number of
# servers on that machine.
Namebook = Mapping[int, Sequence[Any]]

# A client pulls the one row of the FACTS table to learn the number of clients and the tensors'
# shapes. The row is JSON text, with one character in each float.
FACTS, FACTS_WIDTH = "-facts-", 1 << 16
# A client writes to the FAREWELLS table as it leaves: 1 to shut the servers down, and otherwise 0.
FAREWELLS = "-farewells-"
# A client writes to row m of the NEW_TENSORS table to have machine m make a tensor. Like that of
# FACTS, the row is JSON text.
NEW_TENSORS = "-new-tensors-"
# DGL adds these suffixes to a tensor's name, for its rows, global-to-local map and partition book.
DATA, G2L, PART = "-data-", "-g2l-", "-part-"


def read_ip_config(filename: Path, num_servers: int = 1) -> dict[int, list[Any]]:
    """Reads an ip_config.txt in any of DGL's layouts, and returns its namebook.

    `num_servers` is the number of servers on each machine whose line does not give one.
    """
    servers = _native.read_ip_config(os.fsencode(filename), num_servers)
    counts = Counter(machine for machine, _, _ in servers)
    return {number: [*server, counts[server[0]]] for number, server in enumerate(servers)}


def address_in(namebook: Namebook, server_id: int) -> str:
    return address_of(*namebook[server_id][1:3])


def machines_in(namebook: Namebook) -> int:
    return len({entry[0] for entry in namebook.values()})


def as_row(message: object) -> NDArray[np.float32]:
    """Returns `message` as a row of the FACTS or the NEW_TENSORS table."""
    return floats_of(list(json_of(message).ljust(FACTS_WIDTH).encode()))


def message_in(row: NDArray[np.float32]) -> Any:
    return json.loads(row.astype(np.uint8).tobytes())
