"""Runs an ONNX export on rows with histories and crosses, as docs/exports.md describes.

Usage: python score_histories.py MODEL.onnx ROWS.csv EXPECTED.tsv

It prints the largest difference between an output and the same cell of EXPECTED.tsv. If the rows
are events, there is an output for each user, and each expected line starts with the user's name.
"""

import csv
import sys

import numpy as np
import onnxruntime
from xxhash import xxh3_64_intdigest as stable_hash

session = onnxruntime.InferenceSession(sys.argv[1])
notes = session.get_modelmeta().custom_metadata_map
slots = notes["id_slots"].splitlines()
with open(sys.argv[2]) as file:
    rows = list(csv.DictReader(file))
with open(sys.argv[3]) as file:
    expected = [line.rstrip("\n").split("\t") for line in file]

if session.get_outputs()[0].name == "vectors":
    users: dict[str, dict[str, str]] = {}
    for event in rows:
        earlier = users.get(event["user"], {}).get(notes["history_slot"], "")
        users[event["user"]] = event | {notes["history_slot"]: f"{earlier} {event['item']}"}
    rows = [users[line.pop(0)] for line in expected]


def ids_of(row: dict[str, str], slot: str) -> list[int]:
    if slot == notes.get("history_slot"):
        values, slot = row[slot].split(), notes["item_slot"]
    elif slot in notes.get("crosses", "").splitlines():
        values = [":".join(row[column] for column in slot.split(":"))]
    else:
        values = [row[slot]]
    return [stable_hash(value.encode(), stable_hash(slot.encode())) for value in values]


lists = [[ids_of(row, slot) for slot in slots] for row in rows]
length = 2 + max(len(one) for record in lists for one in record)
# Padding may be anywhere and hold anything, so it is scattered and repeats a real id.
ids = np.full((len(rows), len(slots), length), ids_of(rows[0], notes["item_slot"])[0], np.uint64)
weights = np.zeros(ids.shape, np.float32)
random = np.random.default_rng(1)
for record, column in np.ndindex(ids.shape[:2]):
    places = np.sort(random.choice(length, len(lists[record][column]), replace=False))
    ids[record, column, places] = np.array(lists[record][column], np.uint64)
    weights[record, column, places] = 1
inputs = {"ids": ids.view(np.int64), "weights": weights}
if columns := notes.get("number_slots", "").splitlines():
    inputs["numbers"] = np.array([[float(row[name]) for name in columns] for row in rows])
    inputs["floats"] = np.zeros(inputs["numbers"].shape, np.float32)

(found,) = session.run(None, inputs)
wanted = np.array(expected, float)
assert found.shape == wanted.shape and found.shape[1] == session.get_outputs()[0].shape[1]
assert np.isfinite(found).all() and (wanted.std(axis=0) > 1e-3).all()
print(abs(found - wanted).max())
