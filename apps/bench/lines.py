"""Defines a row of the results table, and the race between two sides that yields most rows."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from inputs import Inputs
from runs import Result


@dataclass(frozen=True)
class Line:
    work: str
    measured: str
    target: str = ""
    met: bool = True


def spread(ratios: list[float], rival: str) -> str:
    return f"{median(ratios):.2f}x {rival} ({min(ratios):.2f} to {max(ratios):.2f})"


@dataclass(frozen=True)
class Setting:
    inputs: Inputs
    scratch: Path
    rounds: int
    released: Path | None
    soak_minutes: float
    stream_minutes: float

    def released_for(self, work: str) -> Path | None:
        """Returns the last release's build folder. Without one, says that `work` is skipped."""
        if self.released is None:
            print(f"{work}: skipped, because it needs --released", file=sys.stderr)
        return self.released

    def race(
        self,
        work: str,
        ours: Callable[[], Result],
        rival: str,
        theirs: Callable[[], Result],
        target: float,
        quality: str | None = None,
        unit: str = "records",
    ) -> Line:
        """Compares `ours` with `theirs`. They take turns, so that drift in speed affects both."""
        turns = [(ours(), theirs()) for _ in range(self.rounds)]
        speed = f"{unit}_per_second"
        ratios = [a[speed] / b[speed] for a, b in turns]

        def both(key: str, form: str) -> str:
            sides = zip(*turns, strict=True)
            return " to ".join(format(median(run[key] for run in side), form) for side in sides)

        measured = f"{spread(ratios, rival)}; {both(speed, ',.0f')} {unit}/s"
        if quality:
            measured += f"; {quality} {both(quality, '.3f')}"
        return Line(work, measured, f"at least {target}x", median(ratios) >= target)
