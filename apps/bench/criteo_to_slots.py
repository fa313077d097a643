"""A pipe command as Paddle's users write them: Criteo rows to MultiSlot rows of one id slot."""

import sys
import zlib

for line in sys.stdin.buffer:
    cells = line.rstrip(b"\n").split(b"\t")
    ids = [zlib.crc32(cell, column) for column, cell in enumerate(cells[1:]) if cell]
    print(len(ids), *ids, 1, cells[0].decode())
