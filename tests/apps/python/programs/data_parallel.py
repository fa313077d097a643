"""One of two ranks that train the same model twice: with troupe's embedding and with PyTorch's.

It prints how far PyTorch's rows moved, and the largest difference between the two models.
"""

import contextlib
import math
import os
import sys

import torch
import troupe.torch
from torch.nn.parallel import DistributedDataParallel

rank, master, style = int(sys.argv[1]), sys.argv[2], sys.argv[3]
torch.set_num_threads(1)
torch.distributed.init_process_group(
    "gloo", init_method=f"file://{os.getcwd()}/meeting", rank=rank, world_size=2
)


def spoil_gradient(module, inputs, rows):
    rows.register_hook(lambda gradient: gradient * math.inf)


def train(items):
    torch.manual_seed(1)
    net = torch.nn.Sequential(items, torch.nn.Tanh(), torch.nn.Linear(4, 1))
    parallel = DistributedDataParallel(net, find_unused_parameters=style == "find_unused")
    optimizer = torch.optim.Adagrad(parallel.parameters(), lr=0.1, eps=0.001)
    scaler = torch.amp.GradScaler("cpu") if style == "scaler" else None
    torch.manual_seed(10 + rank)
    for step in range(8):
        optimizer.zero_grad()
        if style == "no_sync":
            with parallel.no_sync():
                parallel(torch.randint(20, (5,))).square().sum().backward()
        with contextlib.ExitStack() as stack:
            if scaler and (step, rank) == (3, 1):
                stack.enter_context(items.register_forward_hook(spoil_gradient))
            # In one step, one rank has no ids at all.
            ids = torch.randint(20, (0 if (step, rank) == (5, 0) else 6,))
            loss = (parallel(ids) - 1).square().sum()
        if scaler:
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        else:
            loss.backward()
            optimizer.step()
    return items(torch.arange(20)).detach(), net[2].weight.detach()


torch.manual_seed(0)
theirs = torch.nn.Embedding(20, 4)
first = theirs.weight.detach().clone()
ours = troupe.torch.Embedding("items", 4, master, learning_rate=0.1, epsilon=0.001)
ours.assign(range(20), first)
torch.distributed.barrier()
expected, found = train(theirs), train(ours)
error = max((a - b).abs().max().item() for a, b in zip(expected, found, strict=True))
print((expected[0] - first).abs().max().item(), error)
torch.distributed.destroy_process_group()
