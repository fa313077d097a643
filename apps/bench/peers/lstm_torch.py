"""Trains text-lstm in PyTorch on one thread, on text in fastText's format.

Parsing is left out of the time. Each batch has texts of similar length, so that little is padded
and oneDNN's fused LSTM runs.
"""

import json
import re
import sys
import time

import torch
from rows import open_rows
from torch import Tensor, nn

Batch = tuple[Tensor, Tensor]


def read_batches(
    path: str, words: dict[bytes, int], classes: dict[bytes, int], grow: bool
) -> list[Batch]:
    rows = []
    with open_rows(path) as lines:
        for line in lines:
            label, text = line.split(maxsplit=1)
            tokens = re.findall(rb"[\w\x80-\xff]+|\S", text.lower())
            ids = [words.setdefault(t, len(words)) if grow else words.get(t, 0) for t in tokens]
            rows.append((torch.tensor(ids), classes.setdefault(label, len(classes))))
    rows.sort(key=lambda row: len(row[0]))
    groups = [rows[first : first + 32] for first in range(0, len(rows), 32)]
    return [
        (
            nn.utils.rnn.pad_sequence([ids for ids, _ in groups[i]]),
            torch.tensor([label for _, label in groups[i]]),
        )
        for i in torch.randperm(len(groups))
    ]


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(1)
    words = {b"": 0}
    classes: dict[bytes, int] = {}
    batches = read_batches(sys.argv[1], words, classes, grow=True)

    table = nn.Embedding(len(words), 64, padding_idx=0, sparse=True)
    nn.init.uniform_(table.weight[1:], -0.05, 0.05)
    lstm = nn.LSTM(64, 64)
    tower = nn.Sequential(nn.Tanh(), nn.Linear(64, 96), nn.Tanh(), nn.Linear(96, len(classes)))
    optimizer = torch.optim.Adagrad(
        [table.weight, *lstm.parameters(), *tower.parameters()], lr=0.03, eps=1e-6
    )

    def logits(ids: Tensor) -> Tensor:
        return tower(lstm(table(ids))[0].max(0).values)

    start = time.perf_counter()
    for ids, labels in batches:
        nn.functional.cross_entropy(logits(ids), labels).backward()
        optimizer.step()
        optimizer.zero_grad()
    speed = sum(len(labels) for _, labels in batches) / (time.perf_counter() - start)

    with torch.no_grad():
        tests = read_batches(sys.argv[2], words, classes, grow=False)
        right = torch.cat([logits(ids).argmax(1) == labels for ids, labels in tests])
    print(json.dumps({"records_per_second": speed, "accuracy": right.float().mean().item()}))


if __name__ == "__main__":
    main()
