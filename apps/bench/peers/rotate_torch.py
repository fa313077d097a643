"""Trains RotatE in PyTorch on one thread, with troupe's defaults. Parsing is not timed."""

import json
import math
import sys
import time

import torch
from rows import open_rows
from torch import Tensor, nn


def read_triples(path: str, entities: dict[bytes, int], relations: dict[bytes, int]) -> Tensor:
    kinds = entities, relations, entities
    with open_rows(path) as lines:
        rows = [
            [
                kind.setdefault(name, len(kind))
                for kind, name in zip(kinds, line.split(), strict=True)
            ]
            for line in lines
        ]
    triples = torch.tensor(rows)
    heads, links, tails = triples.T
    # Each triple gives two queries: one for its tail, and one for its head by the inverse relation.
    return torch.stack(
        [torch.stack([heads, 2 * links, tails], 1), torch.stack([tails, 2 * links + 1, heads], 1)],
        1,
    )


def distance(a: Tensor, b: Tensor) -> Tensor:
    return torch.hypot(a[..., :64] - b[..., :64], a[..., 64:] - b[..., 64:]).sum(-1)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(1)
    names: dict[bytes, int] = {}
    links: dict[bytes, int] = {}
    train, test = (read_triples(path, names, links) for path in sys.argv[1:3])
    passes = int(sys.argv[3])
    entities = nn.Parameter(torch.empty(len(names), 128).uniform_(-0.06, 0.06))
    angles = nn.Parameter(torch.empty(2 * len(links), 64).uniform_(-math.pi, math.pi))
    optimizer = torch.optim.Adagrad(
        [{"params": [entities]}, {"params": [angles], "lr": 0.5}], lr=0.05
    )

    def queries(rows: Tensor) -> Tensor:
        real, imaginary = entities[rows[:, 0]].chunk(2, 1)
        cos, sin = angles.cos()[rows[:, 1]], angles.sin()[rows[:, 1]]
        return torch.cat([real * cos - imaginary * sin, real * sin + imaginary * cos], 1)

    start = time.perf_counter()
    for _ in range(passes):
        for batch in train[torch.randperm(len(train))].split(256):
            negatives = torch.randint(len(names), (64,))
            # Pieces of a batch fit the processor's cache, and so are faster than the whole batch.
            for rows in batch.flatten(0, 1).split(128):
                asked = queries(rows)
                right = 6 - distance(asked, entities[rows[:, 2]])
                wrong = 6 - distance(asked[:, None], entities[negatives])
                wrong = wrong.masked_fill(rows[:, 2:] == negatives, -1e30)
                weighed = wrong.detach().softmax(1) * nn.functional.softplus(wrong)
                (
                    (nn.functional.softplus(-right).sum() + weighed.sum()) / (2 * len(batch))
                ).backward()
            optimizer.step()
            optimizer.zero_grad()
    speed = passes * len(train) / (time.perf_counter() - start)

    known = torch.zeros(len(names), 2 * len(links), len(names), dtype=torch.bool)
    known[tuple(torch.cat([train, test]).flatten(0, 1).T)] = True
    rows = test.flatten(0, 1)
    with torch.no_grad():
        distances = distance(queries(rows)[:, None], entities)
    ahead = (distances <= distances.gather(1, rows[:, 2:])) & ~known[rows[:, 0], rows[:, 1]]
    print(
        json.dumps(
            {"records_per_second": speed, "hits_at_10": (ahead.sum(1) < 10).float().mean().item()}
        )
    )


if __name__ == "__main__":
    main()
