"""The training loop that the recommenders' twins share. It runs PyTorch on one thread."""

import argparse
import copy
import csv
import gzip
import itertools
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

PARTS = "train", "valid", "test"
MOST_EPOCHS = 100

Rows = list[dict[str, str]]


def start(description: str | None, models: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("model", choices=models)
    parser.add_argument("folder", type=Path, help="has train.csv.gz, valid.csv.gz and test.csv.gz")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--trial", action="store_true", help="only time a few batches")
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(args.seed)
    return args


def read_parts(folder: Path) -> dict[str, Rows]:
    parts = {}
    for part in PARTS:
        with gzip.open(folder / f"{part}.csv.gz", "rt", newline="") as file:
            parts[part] = list(csv.DictReader(file))
    return parts


@dataclass
class Training:
    """A network with its data. `loss` takes the numbers of some examples, and `score` a part."""

    network: nn.Module
    loss: Callable[[Tensor], Tensor]
    score: Callable[[str], float]
    # The rows of the training file, and the examples that were made from them.
    records: int
    examples: int
    batch_size: int
    learning_rate: float
    patience: int

    def __post_init__(self) -> None:
        self._optimizer = torch.optim.Adam(
            self.network.parameters(), self.learning_rate, fused=True
        )

    def _epoch(self, most_batches: int | None = None) -> float:
        """Trains on shuffled batches, and returns the seconds that took."""
        self.network.train()
        batches = torch.randperm(self.examples).split(self.batch_size)
        began = time.perf_counter()
        for batch in itertools.islice(batches, most_batches):
            self._optimizer.zero_grad()
            self.loss(batch).backward()
            self._optimizer.step()
        return time.perf_counter() - began

    def _scored(self, part: str) -> float:
        self.network.eval()
        with torch.no_grad():
            return self.score(part)

    def run(self, is_trial: bool) -> None:
        """Trains until the validation score stops rising, and prints the best epoch's figures."""
        if is_trial:
            self._epoch(3)
            print(json.dumps({"trial_seconds": self._epoch(20)}))
            return
        seconds: list[float] = []
        best, best_epoch, weights = -1.0, 0, {}
        while len(seconds) < min(best_epoch + self.patience, MOST_EPOCHS):
            seconds.append(self._epoch())
            if (valid := self._scored("valid")) > best:
                best, best_epoch = valid, len(seconds)
                weights = copy.deepcopy(self.network.state_dict())
        self.network.load_state_dict(weights)
        result = {
            "records": self.records,
            "records_per_second": round(self.records * len(seconds) / sum(seconds)),
            "best_epoch": best_epoch,
            "seconds_to_best": sum(seconds[:best_epoch]),
            "valid": best,
            "test": self._scored("test"),
        }
        print(json.dumps(result))
