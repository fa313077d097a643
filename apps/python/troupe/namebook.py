"""What DGL's servers and clients both know."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._arguments import Path, address_of

# By server id: machine id, ip, port, and the number of servers on that machine.
Namebook = Mapping[int, Sequence[Any]]

# Tables that hold no user's tensor. The one row of the first is JSON, a character in each float.
FACTS, FACTS_WIDTH = "-facts-", 1 << 16
FAREWELLS = "-farewells-"
DATA, G2L, PART = "-data-", "-g2l-", "-part-"


def read_ip_config(filename: Path, num_servers: int = 1) -> dict[int, list[Any]]:
    """Any of DGL's layouts. `num_servers` is for each machine, in those that do not say."""
    servers = _native.read_ip_config(os.fsencode(filename), num_servers)
    counts = Counter(machine for machine, _, _ in servers)
    return {number: [*server, counts[server[0]]] for number, server in enumerate(servers)}


def address_in(namebook: Namebook, server_id: int) -> str:
    return address_of(*namebook[server_id][1:3])


def machines_in(namebook: Namebook) -> int:
    return len({entry[0] for entry in namebook.values()})
