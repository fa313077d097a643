"""Scores a table or a libsvm file with an ONNX export, as docs/exports.md describes.

Usage: python score_table.py MODEL.onnx FILE [numbers]
"""

import csv
import sys
from datetime import datetime

import numpy as np
import onnxruntime
from xxhash import xxh3_64_intdigest as stable_hash

session = onnxruntime.InferenceSession(sys.argv[1])
notes = session.get_modelmeta().custom_metadata_map


def number(row, slot):
    column, _, part = slot.partition(".")
    if not row[column]:
        return np.nan
    if column != "when":
        return float(row[column])
    time = datetime.fromisoformat(row[column] + "+00:00")
    return (
        time.weekday() if part == "weekday" else getattr(time, part) if part else time.timestamp()
    )


with open(sys.argv[2]) as file:
    if sys.argv[2].endswith(".svm"):
        pairs = np.array([[[word.split(":") for word in line.split()[1:]]] for line in file], float)
        padded = np.pad(pairs, [(0, 0), (0, 0), (0, 1), (0, 0)], "edge")
        padded[:, :, -1, 1] = 0
        inputs = {
            "ids": padded[..., 0].astype(np.int64),
            "weights": padded[..., 1].astype(np.float32),
        }
    else:
        rows = list(csv.DictReader(file))
        slots = notes["id_slots"].splitlines()
        ids = [
            [[stable_hash(row[slot].encode(), stable_hash(slot.encode()))] for slot in slots]
            for row in rows
        ]
        plain = np.nan_to_num(
            [[number(row, slot) for slot in notes["float_slots"].splitlines()] for row in rows]
        )
        inputs = {
            "ids": np.array(ids, np.uint64).view(np.int64),
            "weights": np.ones((len(rows), len(slots), 1), np.float32),
            "floats": (np.sign(plain) * np.log1p(abs(plain))).astype(np.float32),
        }
        if sys.argv[3:]:
            inputs["numbers"] = np.array(
                [[number(row, slot) for slot in notes["number_slots"].splitlines()] for row in rows]
            )
for scores in session.run(["scores"], inputs)[0]:
    print(scores.max())
