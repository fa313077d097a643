"""Paddle's decorators for readers. A reader is a function that returns an iterable of samples."""

import queue
import random
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from .errors import UsageError

Sample = TypeVar("Sample")
Reader = Callable[[], Iterable[Sample]]

# A thread that reads ahead checks this often, in seconds, whether its samples are still wanted.
POLL_SECONDS = 0.1


def _at_least_one(name: str, size: int) -> int:
    if int(size) < 1:
        raise UsageError(f"{name} must be 1 or more, not {size}")
    return int(size)


def batch(
    reader: Reader[Sample], batch_size: int, drop_last: bool = False
) -> Callable[[], Iterator[list[Sample]]]:
    """Returns a reader of lists of `batch_size` samples. The last list may be shorter."""
    size = _at_least_one("batch_size", batch_size)

    def batches() -> Iterator[list[Sample]]:
        samples = iter(reader())
        while len(full := list(islice(samples, size))) == size:
            yield full
        if full and not drop_last:
            yield full

    return batches


def shuffle(reader: Reader[Sample], buf_size: int) -> Callable[[], Iterator[Sample]]:
    """Returns a reader that shuffles each `buf_size` samples with Python's `random`."""
    windows = batch(reader, _at_least_one("buf_size", buf_size))
    return lambda: (sample for each in windows() for sample in random.sample(each, len(each)))


def buffered(reader: Reader[Sample], size: int) -> Callable[[], Iterator[Sample]]:
    """Returns a reader that reads up to `size` samples ahead, on a thread of its own.

    If `reader` raises, the error follows the samples that came before it. The thread ends when the
    iterator is closed or dropped.
    """
    capacity = _at_least_one("size", size)

    def samples() -> Iterator[Sample]:
        ahead = _ReadAhead(reader(), capacity)
        try:
            while not isinstance(item := ahead.items.get(), _End):
                yield item
        finally:
            ahead.is_wanted = False
        if item.error is not None:
            raise item.error

    return samples


class _End:
    def __init__(self, error: BaseException | None) -> None:
        self.error = error


class _ReadAhead:
    """A thread that puts samples into the queue `items`, and then an `_End`."""

    def __init__(self, samples: Iterable[Any], capacity: int) -> None:
        self.items: queue.Queue[Any] = queue.Queue(capacity)
        self.is_wanted = True
        threading.Thread(target=self._read, args=[samples], daemon=True).start()

    def _read(self, samples: Iterable[Any]) -> None:
        try:
            if all(map(self._put, samples)):
                self._put(_End(None))
        except BaseException as error:
            self._put(_End(error))

    def _put(self, item: object) -> bool:
        """Waits for room for `item`. Returns false if the samples are no longer wanted."""
        while self.is_wanted:
            with suppress(queue.Full):
                self.items.put(item, timeout=POLL_SECONDS)
                return True
        return False
