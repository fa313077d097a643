"""A client of DGL's example. As there, no barrier comes between the last pull and shut_down."""

import numpy as np
from troupe import KVClient, read_ip_config

client = KVClient(server_namebook=read_ip_config(filename="ip_config.txt"))
client.connect()
leads = client.get_id() % 2 == 0
if leads:
    client.set_partition_book(name="entity_embed", partition_book=np.arange(8) // 2)
else:
    client.set_partition_book(name="entity_embed")
client.print()
client.barrier()

ids = np.arange(8).reshape(4, 2)
for _ in range(100):
    for machine in range(4):
        rows = np.full((2, 3), machine + 1.0)
        client.push(name="entity_embed", id_tensor=ids[machine], data_tensor=rows)
client.barrier()
if leads:
    print(client.pull(name="entity_embed", id_tensor=np.arange(8)).tolist())
client.barrier()
client.push("entity_embed", ids[client.get_machine_id()], np.zeros((2, 3)))
client.barrier()
if leads:
    print(client.pull(name="entity_embed", id_tensor=np.arange(8)).tolist())
client.shut_down()
