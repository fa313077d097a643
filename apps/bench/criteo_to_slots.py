"""A typical Paddle pipe command, which turns Criteo rows into MultiSlot rows with one id slot."""

import sys
import zlib

for line in sys.stdin.buffer:
    cells = line.rstrip(b"\n").split(b"\t")
    ids = [str(zlib.crc32(cell, column)) for column, cell in enumerate(cells[1:]) if cell]
    sys.stdout.write(f"{len(ids)} {' '.join(ids)} 1 {cells[0].decode()}\n")
