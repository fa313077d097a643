"""Turns a program and its feed into a job, in the JSON form of job.proto."""

from dataclasses import asdict
from typing import Any

from ..errors import UsageError
from .data_feed_desc import DataFeedDesc, Slot
from .lowering import Lowering
from .optimizer import Optimizer
from .program import Program, Variable


def _slot_for(data: Variable) -> Slot:
    return Slot(data.name, "float" if data.dtype.startswith("float") else "uint64", is_used=True)


def _slots_of(lowered: Lowering, feed: DataFeedDesc | None) -> list[dict[str, Any]]:
    """Returns the feed's slots, marking as used only those that the graph reads."""
    needed = lowered.slots | ({lowered.label.name: lowered.label} if lowered.label else {})
    declared = feed.proto_desc.multi_slot_desc.slots if feed else [*map(_slot_for, needed.values())]
    for name in needed.keys() - {slot.name for slot in declared if slot.is_used}:
        known = any(slot.name == name for slot in declared)
        remedy = "add it with set_use_slots" if known else "the feed has no slot of that name"
        raise UsageError(f"the program reads {name!r}, which the feed does not use\n  {remedy}")
    slots: list[dict[str, Any]] = [
        asdict(slot) | {"is_used": slot.name in needed} for slot in declared
    ]
    for slot in slots:
        if slot["type"] == "float" and slot["name"] in lowered.slots:
            slot["shape"] = [lowered.slots[slot["name"]].width]
    return slots


def job_of(program: Program, feed: DataFeedDesc | None) -> tuple[dict[str, Any], Lowering]:
    """Returns the job that trains `program` for one pass, and the lowering of its loss.

    With no `feed`, the job's slots are the program's data variables.
    """
    if program.loss is None or not isinstance(program.optimizer, Optimizer):
        raise UsageError("the program has nothing to train\n  call an optimizer's minimize first")
    lowered = Lowering(program.loss)
    batch_size = feed.proto_desc.batch_size if feed else 32
    if batch_size < 1:
        raise UsageError(f"the batch size must be 1 or more, not {batch_size}")
    job = program.optimizer._job(lowered, batch_size)
    pipe = feed.proto_desc.pipe_command if feed else ""
    job["input"] |= {
        "format": "multislot",
        "pipe": "" if pipe == "cat" else pipe,
        "feed": {
            "name": "MultiSlotDataFeed",
            "multi_slot_desc": {"slots": _slots_of(lowered, feed)},
        },
    }
    return job | {"batch_size": batch_size, "passes": 1, "seed": program.random_seed or 1}, lowered
