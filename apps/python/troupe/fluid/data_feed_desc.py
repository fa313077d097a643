"""Paddle's description of MultiSlot files."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from .. import _native
from .._arguments import Path, json_of
from ..errors import UsageError


@dataclass(slots=True)
class Slot:
    name: str
    type: str
    is_dense: bool = False
    is_used: bool = False
    shape: list[int] = field(default_factory=list)


@dataclass(slots=True)
class MultiSlotDesc:
    slots: list[Slot]


@dataclass(slots=True)
class Description:
    multi_slot_desc: MultiSlotDesc
    name: str = ""
    batch_size: int = 32
    pipe_command: str = "cat"


class DataFeedDesc:
    def __init__(self, proto_file: Path) -> None:
        fields = json.loads(_native.read_feed(os.fsencode(proto_file)))
        slots = [Slot(**slot) for slot in fields.pop("multi_slot_desc", {}).get("slots", [])]
        self.proto_desc = Description(MultiSlotDesc(slots), **fields)

    def set_batch_size(self, batch_size: int) -> None:
        self.proto_desc.batch_size = batch_size

    def set_pipe_command(self, pipe_command: str) -> None:
        self.proto_desc.pipe_command = pipe_command

    def set_dense_slots(self, dense_slots_name: Iterable[str]) -> None:
        for slot in self._slots(dense_slots_name):
            slot.is_dense = True

    def set_use_slots(self, use_slots_name: Iterable[str]) -> None:
        for slot in self._slots(use_slots_name):
            slot.is_used = True

    def desc(self) -> str:
        """Returns the description in Protobuf's text format, as in a feed file."""
        return _native.feed_as_text(json_of(asdict(self.proto_desc)))

    def _slots(self, names: Iterable[str]) -> list[Slot]:
        if self.proto_desc.name != "MultiSlotDataFeed":
            raise UsageError(
                f"only a MultiSlotDataFeed has slots, and this is {self.proto_desc.name!r}"
            )
        by_name = {slot.name: slot for slot in self.proto_desc.multi_slot_desc.slots}
        return [by_name[name] for name in names]
