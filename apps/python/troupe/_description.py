"""What a saved model says about itself, without its weights."""

import base64
import json
import os
from typing import Any

from . import _native
from ._arguments import Path


def _text(encoded: str) -> str:
    return os.fsdecode(base64.b64decode(encoded))


def _count(number: int, one: str, several: str) -> str:
    return f"{number:,} {one if number == 1 else several}"


class Description:
    """The parts of a saved model's JSON form that the package reads."""

    def __init__(self, saved: Any) -> None:
        self._saved = saved
        given = saved["job"]["input"]
        self.format: str = given.get("format", "")
        self.columns = [_text(column["name"]) for column in given.get("columns", [])]
        self.label = _text(given.get("label", ""))
        self.labels: list[str] = given.get("labels", [])
        self.weight: str = given.get("weight", "")
        self.classes = [_text(name) for name in given.get("classes", [])]
        # The centre and the spread of a regression's labels. They are 0 and 1 for other models.
        target = given.get("target", {})
        self.target: tuple[float, float] = target.get("centre", 0.0), target.get("spread", 1.0)

    @classmethod
    def of_folder(cls, folder: Path, storage: str | None = None) -> "Description":
        return cls(json.loads(_native.describe_model(os.fsencode(folder), storage or "")))

    def __str__(self) -> str:
        job = self._saved["job"]
        facts = [repr(job["graph"].get("name", ""))]
        if self.labels:
            facts[0] += f" for {' and '.join(map(repr, self.labels))}"
        elif self.label:
            facts[0] += f" for {self.label!r}"
        if "target" in job["input"]:
            facts.append("regression")
        elif self.classes:
            facts.append(_count(len(self.classes), "class", "classes"))
        used = [kind for kind in job["input"].get("columns", []) if kind.get("kind") != "IGNORED"]
        is_table = _native.is_table_format(self.format)
        facts.append(_count(len(used), "column", "columns") if is_table else f"{self.format} input")
        records = _count(int(self._saved["records_trained"]), "record", "records")
        facts.append(f"trained {records} in {_count(self._saved['passes'], 'pass', 'passes')}")
        return ", ".join(facts)
