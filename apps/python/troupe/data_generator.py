"""A base class for pipe commands, which turn the lines of a raw file into MultiSlot rows."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from .errors import UsageError

Sample = Sequence[tuple[str, Sequence[Any]]]


class MultiSlotDataGenerator:
    """Prints MultiSlot rows. Override `generate_sample`, and call `run_from_stdin`."""

    # The defaults are class attributes, because subclasses often do not call super().__init__.
    batch_size_ = 32
    _names: list[str] | None = None

    def generate_sample(self, line: Any) -> Callable[[], Iterable[Sample | None]]:
        """Returns a generator function that yields [(slot, values), ...] for each record."""
        raise NotImplementedError("a MultiSlotDataGenerator must override generate_sample")

    def generate_batch(self, samples: list[Sample]) -> Callable[[], Iterable[Sample]]:
        """Override this method to change samples in batches, whose size `set_batch` sets."""
        return lambda: samples

    def set_batch(self, batch_size: int) -> None:
        if batch_size < 1:
            raise UsageError(f"a batch must have at least 1 sample, not {batch_size}")
        self.batch_size_ = batch_size

    def run_from_stdin(self) -> None:
        self._print(self._samples(sys.stdin))

    def run_from_memory(self) -> None:
        """Prints the samples of one call to `generate_sample(None)`, and reads no input."""
        self._print(self._samples([None]))

    def _samples(self, lines: Iterable[str | None]) -> Iterator[Sample]:
        for line in lines:
            yield from (sample for sample in self.generate_sample(line)() if sample is not None)

    def _print(self, samples: Iterator[Sample]) -> None:
        while batch := list(islice(samples, self.batch_size_)):
            sys.stdout.write("".join(map(self._line_of, self.generate_batch(batch)())))

    def _line_of(self, sample: Sample) -> str:
        names, words = [], []
        for name, values in sample:
            if isinstance(values, str) or not hasattr(values, "__len__"):
                raise UsageError(f"slot {name!r} needs a list of values, not {values!r}")
            names.append(name)
            words.append(str(len(values)))
            words.extend(map(str, values))
        self._names = self._names or names
        if names != self._names:
            raise UsageError(
                f"a sample has the slots {names}, but the first sample had {self._names}"
            )
        return " ".join(words) + "\n"
