"""A server of DGL's example: machine m holds ids 2m and 2m + 1, filled with 4 - m."""

import sys

import numpy as np
from troupe import KVServer, read_ip_config


class AddingServer(KVServer):
    def _push_handler(self, name, ID, data, target):
        target[name][ID] += data


kind = AddingServer if sys.argv[2] == "add" else KVServer
namebook = read_ip_config(filename="ip_config.txt")
server = kind(server_id=int(sys.argv[1]), server_namebook=namebook, num_client=8)
if server.get_id() % server.get_group_count() == 0:
    machine = server.get_machine_id()
    to_local = np.zeros(8, np.int64)
    to_local[2 * machine + 1] = 1
    server.set_global2local(name="entity_embed", global2local=to_local)
    server.init_data(name="entity_embed", data_tensor=np.full((2, 3), 4.0 - machine))
else:
    server.set_global2local(name="entity_embed")
    server.init_data(name="entity_embed")
server.print()
server.start()
