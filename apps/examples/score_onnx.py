"""Scores raw rows with a model that `troupe export --to onnx` wrote. See docs/exports.md.

Usage: python score_onnx.py MODEL.onnx criteo|fasttext < rows
"""

import math
import re
import sys
import unicodedata

import numpy as np
import onnxruntime
from xxhash import xxh3_64_intdigest as stable_hash

# A record holds a list of ids for each slot, and then its float features.
Record = tuple[list[list[int]], list[float]]


def criteo(line: bytes) -> Record:
    cells = [cell.strip() for cell in line.split(b"\t")[-39:]]
    counts = [float(cell or 0) for cell in cells[:13]]
    slots = [[stable_hash(cell, n)] if cell else [] for n, cell in enumerate(cells[13:], start=1)]
    return slots, [math.copysign(math.log1p(abs(count)), count) for count in counts]


def spaced(letter: str) -> str:
    kind = unicodedata.category(letter)[0]
    return " " if kind == "Z" else f" {letter} " if kind in "PS" and letter != "_" else letter


def mix(x: int) -> int:
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def fasttext(line: bytes, notes: dict[str, str]) -> Record:
    text = b" ".join(
        word for word in re.split(rb"[\0- ]", line) if not word.startswith(b"__label__")
    ).decode()
    if notes["lowercase"] == "true":
        text = "".join(letter.lower()[0] for letter in text)
    if notes["split_punctuation"] == "true":
        text = "".join(map(spaced, text))
    words = [stable_hash(word) for word in text.encode().split()]
    ids = list(words)
    for first, gram in enumerate(words):
        for word in words[first + 1 : first + int(notes["ngrams"])]:
            gram = (mix(gram) + word) % 2**64
            ids.append(gram)
    return [ids], []


def inputs_of(records: list[Record]) -> dict[str, object]:
    longest = max(1, *(len(slot) for slots, _ in records for slot in slots))
    ids = np.zeros((len(records), len(records[0][0]), longest), np.uint64)
    weights = np.zeros(ids.shape, np.float32)
    for row, (slots, _) in enumerate(records):
        for column, slot in enumerate(slots):
            ids[row, column, : len(slot)] = slot
            weights[row, column, : len(slot)] = 1
    floats = np.array([values for _, values in records], np.float32)
    return {"ids": ids.view(np.int64), "weights": weights} | (
        {"floats": floats} if floats.size else {}
    )


def main() -> None:
    session = onnxruntime.InferenceSession(sys.argv[1])
    notes = session.get_modelmeta().custom_metadata_map
    classes = notes["classes"].splitlines()
    while lines := sys.stdin.buffer.readlines(1 << 16):
        records = [
            criteo(line) if sys.argv[2] == "criteo" else fasttext(line, notes) for line in lines
        ]
        for scores in session.run(["scores"], inputs_of(records))[0]:
            print(*classes[scores.argmax() :][:1], scores.max(), sep="\t")


if __name__ == "__main__":
    main()
