"""Trains SimNet's bag-of-words matcher in PyTorch on one thread. Parsing is not timed."""

import argparse
import json
import time

import torch
from rows import open_rows
from torch import Tensor, nn

Bag = tuple[Tensor, Tensor]


def read_batches(path: str, words: dict[bytes, int], grow: bool) -> list[list[Bag]]:
    with open_rows(path) as lines:
        rows = [line.lower().rstrip(b"\n").split(b"\t") for line in lines]

    def bag(texts: list[bytes]) -> Bag:
        ids = [
            [words.setdefault(w, len(words)) for w in text.split() if grow or w in words]
            for text in texts
        ]
        return torch.tensor(sum(ids, [])), torch.tensor(
            [0] + [len(row) for row in ids[:-1]]
        ).cumsum(0)

    batches = torch.randperm(len(rows)).split(128)
    return [[bag([rows[row][column] for row in batch]) for column in range(3)] for batch in batches]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--passes", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(args.seed)

    words: dict[bytes, int] = {}
    batches = read_batches(args.train, words, grow=True)
    table = nn.EmbeddingBag(len(words), 128, mode="sum", sparse=True)
    nn.init.uniform_(table.weight, -0.05, 0.05)
    query_tower, title_tower = nn.Linear(128, 128), nn.Linear(128, 128)
    optimizer = torch.optim.SGD(
        [table.weight, *query_tower.parameters(), *title_tower.parameters()], lr=0.2
    )

    def margin(batch: list[Bag]) -> Tensor:
        query, positive, negative = (nn.functional.softsign(table(*bag)) for bag in batch)
        query = query_tower(query)
        return torch.cosine_similarity(query, title_tower(positive)) - torch.cosine_similarity(
            query, title_tower(negative)
        )

    start = time.perf_counter()
    for batch in batches * args.passes:
        (0.1 - margin(batch)).relu().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    speed = args.passes * sum(len(batch[0][1]) for batch in batches) / (time.perf_counter() - start)

    with torch.no_grad():
        margins = torch.cat([margin(batch) for batch in read_batches(args.test, words, grow=False)])
    print(
        json.dumps(
            {
                "records_per_second": round(speed),
                "accuracy": round((margins > 0).float().mean().item(), 4),
            }
        )
    )


if __name__ == "__main__":
    main()
