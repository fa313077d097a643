"""Trains two towers or SASRec in PyTorch, on a log whose rows are in time order.

The score is the recall at 10 among all the items that a user has not had. Building the histories
and scoring are left out of the time.
"""

from collections import defaultdict
from functools import partial

import numpy as np
import torch
from fitting import PARTS, Rows, Training, read_parts, start
from torch import Tensor, nn
from torch.nn import functional

LENGTH = 20
WIDTH = 64


def padded(histories: list[list[int]]) -> Tensor:
    """Returns the newest items of each history, after zeros. Items are numbered from 1."""
    length = min(LENGTH, max(map(len, histories)))
    return torch.from_numpy(np.array([([0] * length + items)[-length:] for items in histories]))


class Log:
    """The users' training events, and each held-out event with the history that came before it."""

    def __init__(self, parts: dict[str, Rows]) -> None:
        names = dict.fromkeys(row["item"] for row in parts["train"])
        numbers = {name: number for number, name in enumerate(names, 1)}
        self.rows, self.records = len(numbers) + 1, len(parts["train"])
        had: dict[str, list[int]] = defaultdict(list)
        for row in parts["train"]:
            had[row["user"]].append(numbers[row["item"]])
        self.sequences = [items.copy() for items in had.values()]
        counts = np.bincount(np.concatenate(self.sequences), minlength=self.rows)
        self.shares = torch.from_numpy((counts + 1) / counts.sum()).float()
        self.held_out: dict[str, list[tuple[list[int], int]]] = {part: [] for part in PARTS[1:]}
        for part, events in self.held_out.items():
            for row in parts[part]:
                item = numbers.get(row["item"], 0)
                events.append((had[row["user"]].copy(), item))
                had[row["user"]].append(item)


class TwoTowers(nn.Module):  # type: ignore[misc]
    """An in-batch softmax with the logQ correction, at a temperature of 0.1."""

    learning_rate, patience = 0.005, 2

    def __init__(self, log: Log) -> None:
        super().__init__()
        self.history_rows = nn.Parameter(0.05 * torch.randn(log.rows, WIDTH))
        self.item_rows = nn.Parameter(0.05 * torch.randn(log.rows, WIDTH))
        self.log_shares = log.shares.log()
        ends = [(items, end) for items in log.sequences for end in range(1, len(items))]
        self.histories = padded([items[max(0, end - LENGTH) : end] for items, end in ends])
        self.targets = torch.tensor([items[end] for items, end in ends])
        self.batch_size = 512

    def user_vectors(self, histories: Tensor) -> Tensor:
        weights = (histories > 0) * 0.8 ** torch.arange(histories.shape[1] - 1.0, -1, -1)
        sums = functional.embedding_bag(
            histories, self.history_rows, mode="sum", per_sample_weights=weights
        )
        return 10 * functional.normalize(sums)

    def item_vectors(self, items: Tensor) -> Tensor:
        return functional.normalize(functional.embedding(items, self.item_rows))

    def loss(self, batch: Tensor) -> Tensor:
        items = self.targets[batch]
        users = self.user_vectors(self.histories[batch])
        scores = torch.addmm(-self.log_shares[items], users, self.item_vectors(items).T)
        repeats = (items[:, None] == items).fill_diagonal_(False)
        return functional.cross_entropy(
            scores.masked_fill_(repeats, -1e9), torch.arange(len(items))
        )


class SasRec(nn.Module):  # type: ignore[misc]
    """One block of attention, and a softmax over a batch's targets and 256 uniform items."""

    learning_rate, patience, negatives = 0.003, 4, 256

    def __init__(self, log: Log) -> None:
        super().__init__()
        self.rows = nn.Parameter(0.05 * torch.randn(log.rows, WIDTH))
        self.positions = nn.Parameter(torch.zeros(LENGTH, WIDTH))
        self.entry = nn.Sequential(nn.LayerNorm(WIDTH), nn.Dropout(0.3))
        self.block = nn.TransformerEncoderLayer(WIDTH, 1, WIDTH, 0.2, batch_first=True)
        self.shares = log.shares
        windows = [
            items[max(0, end - LENGTH - 1) : end]
            for items in log.sequences
            for end in range(len(items), 1, -LENGTH)
        ]
        self.histories = padded([window[:-1] for window in windows])
        self.targets = padded([window[1:] for window in windows])
        # A batch has about 1,024 targets.
        self.batch_size = round(1024 * len(windows) / int((self.targets > 0).sum()))

    def states(self, histories: Tensor) -> Tensor:
        length = histories.shape[1]
        later = torch.ones(length, length, dtype=torch.bool).triu(1)
        padding = (histories == 0)[:, None] & ~torch.eye(length, dtype=torch.bool)
        inputs = self.entry(self.item_vectors(histories) + self.positions[-length:])
        states: Tensor = self.block(inputs, later | padding)
        return states

    def user_vectors(self, histories: Tensor) -> Tensor:
        return self.states(histories)[:, -1]

    def item_vectors(self, items: Tensor) -> Tensor:
        return functional.embedding(items, self.rows)

    def loss(self, batch: Tensor) -> Tensor:
        is_real = self.targets[batch] > 0
        targets = self.targets[batch][is_real]
        drawn = torch.randint(1, len(self.rows), (self.negatives,))
        items, places = torch.cat([targets, drawn]).unique(return_inverse=True)
        draws = len(targets) * self.shares[items] + self.negatives / len(self.rows)
        users = self.states(self.histories[batch])[is_real]
        scores = torch.addmm(-(-torch.expm1(-draws)).log(), users, self.item_vectors(items).T)
        return functional.cross_entropy(scores, places[: len(targets)])


def recall(network: TwoTowers | SasRec, log: Log, part: str) -> float:
    """An item that was not in training is a miss, and ties count against the model."""
    items = network.item_vectors(torch.arange(log.rows))
    events, hits = log.held_out[part], 0
    for first in range(0, len(events), 1000):
        histories, targets = zip(*events[first : first + 1000], strict=True)
        scores = (network.user_vectors(padded(list(histories))) @ items.T).numpy()
        for row, history, target in zip(scores, histories, targets, strict=True):
            own = row[target]
            row[[0, target, *history]] = -np.inf
            hits += target > 0 and int((row >= own).sum()) < 10
    return hits / len(events)


def main() -> None:
    args = start(__doc__, ["retrieval", "sasrec"])
    log = Log(read_parts(args.folder))
    network: TwoTowers | SasRec = TwoTowers(log) if args.model == "retrieval" else SasRec(log)
    Training(
        network,
        network.loss,
        partial(recall, network, log),
        log.records,
        len(network.targets),
        network.batch_size,
        network.learning_rate,
        network.patience,
    ).run(args.trial)


if __name__ == "__main__":
    main()
