"""Trains DIN on the retail data, or DCNv2 on the flights, in PyTorch. The score is the AUC.

Parsing and scoring are left out of the time.
"""

import numpy as np
import torch
from fitting import Rows, Training, read_parts, start
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

HISTORY_LENGTH = 20
RETAIL_COLUMNS = ["item", "user", "country", "month"]
FLIGHT_COLUMNS = ["date", "month", "weekday", "hour", "carrier", "flight", "plane", "origin"]
FLIGHT_COLUMNS += ["dest", "distance"]


def relu_layers(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in zip(widths, widths[1:], strict=False):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(True)]
    return nn.Sequential(*layers)


def small_table(rows: int, width: int) -> nn.Embedding:
    """Row 0 stays zero. It stands for padding, and for values that were not in training."""
    return nn.Embedding.from_pretrained(
        0.01 * torch.randn(rows, width) * (torch.arange(rows) > 0)[:, None], False, padding_idx=0
    )


class Din(nn.Module):  # type: ignore[misc]
    """A record's ids are the item, the other columns, and then the history."""

    def __init__(self, rows: int, width: int = 32) -> None:
        super().__init__()
        self.table = small_table(rows, width)
        self.attention = nn.Sequential(relu_layers(3 * width, 16), nn.Linear(16, 1))
        inputs = (len(RETAIL_COLUMNS) + 2) * width
        self.top = nn.Sequential(relu_layers(inputs, 128, 64), nn.Linear(64, 1))

    def forward(self, ids: Tensor) -> Tensor:
        columns = self.table(ids[:, :-HISTORY_LENGTH])
        history = self.table(ids[:, -HISTORY_LENGTH:])
        item = columns[:, :1]
        weights = self.attention(torch.cat([item.expand_as(history), history, item * history], 2))
        interest = (weights * history).sum(1, keepdim=True)
        logits: Tensor = self.top(torch.cat([columns, interest, interest * item], 1).flatten(1))
        return logits[:, 0]


class Dcn(nn.Module):  # type: ignore[misc]
    def __init__(self, rows: int, width: int = 16) -> None:
        super().__init__()
        inputs = len(FLIGHT_COLUMNS) * width
        self.table = small_table(rows, width)
        self.crosses = nn.ModuleList(nn.Linear(inputs, inputs) for _ in range(2))
        self.deep = relu_layers(inputs, 128, 64)
        self.top = nn.Linear(64 + inputs, 1)

    def forward(self, ids: Tensor) -> Tensor:
        crossed = first = self.table(ids).flatten(1)
        for cross in self.crosses:
            crossed = torch.addcmul(crossed, first, cross(crossed))
        logits: Tensor = self.top(torch.cat([self.deep(first), crossed], 1))
        return logits[:, 0]


def replace_by_ranges(parts: dict[str, Rows], column: str) -> None:
    """Replaces a column's numbers by the one of 50 equally full ranges that each falls in."""
    edges = np.quantile([float(row[column]) for row in parts["train"]], np.linspace(0, 1, 50))
    for rows in parts.values():
        ranges = np.searchsorted(edges, [float(row[column]) for row in rows])
        for row, number in zip(rows, ranges, strict=True):
            row[column] = str(number)


def ids_of(rows: Rows, columns: list[str], numbers: dict[tuple[str, str], int]) -> Tensor:
    records = []
    for row in rows:
        ids = [numbers.get((column, row[column]), 0) for column in columns]
        if "history" in row:
            items = row["history"].split()[-HISTORY_LENGTH:]
            ids += [numbers.get(("item", item), 0) for item in items]
            ids += [0] * (HISTORY_LENGTH - len(items))
        records.append(ids)
    return torch.from_numpy(np.array(records))


def main() -> None:
    args = start(__doc__, ["din", "dcn"])
    parts = read_parts(args.folder)
    label, columns = ("bought", RETAIL_COLUMNS) if args.model == "din" else ("late", FLIGHT_COLUMNS)
    if args.model == "dcn":
        replace_by_ranges(parts, "distance")
    values = sorted({(column, row[column]) for row in parts["train"] for column in columns})
    numbers = {value: number for number, value in enumerate(values, 1)}
    ids = {part: ids_of(rows, columns, numbers) for part, rows in parts.items()}
    labels = {part: torch.tensor([float(row[label]) for row in parts[part]]) for part in parts}
    # Otherwise Python's garbage collector would go through the rows while the clock runs.
    parts.clear()
    network: nn.Module = (Din if args.model == "din" else Dcn)(len(numbers) + 1)

    def loss(batch: Tensor) -> Tensor:
        logits = network(ids["train"][batch])
        return nn.functional.binary_cross_entropy_with_logits(logits, labels["train"][batch])

    def score(part: str) -> float:
        logits = torch.cat([network(batch) for batch in ids[part].split(4096)])
        return float(roc_auc_score(labels[part].numpy(), logits.numpy()))

    records = len(labels["train"])
    Training(
        network, loss, score, records, records, batch_size=1024, learning_rate=0.003, patience=2
    ).run(args.trial)


if __name__ == "__main__":
    main()
