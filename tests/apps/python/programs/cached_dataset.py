"""Sweeps a cached dataset twice with worker processes, and prints how many samples each loaded."""

import multiprocessing
import sys

import numpy as np
import torch
from troupe import CachedDataset


class Squares(torch.utils.data.Dataset):
    def __init__(self, loads):
        self.loads = loads

    def __len__(self):
        return 102

    def __getitem__(self, index):
        with self.loads.get_lock():
            self.loads.value += 1
        return np.full(3, index * index), index


if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    loads = context.Value("i", 0)
    dataset = CachedDataset(Squares(loads), backend="redis", dataset_name="squares")
    dataset[0]
    loader = torch.utils.data.DataLoader(
        dataset,
        batch_size=8,
        shuffle=True,
        num_workers=2,
        multiprocessing_context=context,
        persistent_workers=sys.argv[1] == "spawn",
    )
    for _ in range(2):
        total = sum(int(values.sum()) for values, _ in loader)
        print(loads.value, total, dataset.cache_loader.num_keys())
        loads.value = 0
