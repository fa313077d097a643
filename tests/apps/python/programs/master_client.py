"""Prints its share of one pass over RecordIO files."""

import sys

from troupe import master

client = master.client(sys.argv[1], 30)
client.set_dataset(["data/part-*"])
while (record := client.NextRecord()) is not None:
    print(record.hex())
client.close()
