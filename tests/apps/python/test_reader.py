import itertools
import random
import threading
import time

import pytest
import troupe as paddle


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    "count, drop_last, expected",
    [
        (5, False, [[0, 1], [2, 3], [4]]),
        (5, True, [[0, 1], [2, 3]]),
        (4, False, [[0, 1], [2, 3]]),
        (0, False, []),
    ],
)
def test_batch_groups_samples_in_every_pass(count, drop_last, expected):
    batches = paddle.batch(lambda: range(count), batch_size=2, drop_last=drop_last)
    assert list(batches()) == list(batches()) == expected


def test_shuffle_moves_samples_only_within_its_buffer():
    random.seed(1)
    samples = list(paddle.reader.shuffle(lambda: range(25), buf_size=10)())
    assert samples != sorted(samples)
    assert [s for at in (0, 10, 20) for s in sorted(samples[at : at + 10])] == list(range(25))


def test_buffered_keeps_the_order_in_every_pass():
    samples = paddle.reader.buffered(lambda: [None, *range(100)], size=3)
    assert list(samples()) == list(samples()) == [None, *range(100)]


def test_buffered_reads_only_so_far_ahead_and_stops_when_it_is_dropped():
    read = []
    before = set(threading.enumerate())
    samples = paddle.reader.buffered(lambda: map(read.append, itertools.count()), 3)()
    next(samples)
    (thread,) = set(threading.enumerate()) - before
    # One sample has been taken, three wait, and the thread holds one more.
    wait_until(lambda: len(read) >= 5)
    del samples
    wait_until(lambda: not thread.is_alive())
    assert len(read) == 5


def test_buffered_raises_its_readers_error_after_the_samples_before_it():
    samples = paddle.reader.buffered(lambda: (1 / x for x in (1, 2, 0)), 10)()
    assert [next(samples), next(samples)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(samples)


@pytest.mark.parametrize("decorator", [paddle.batch, paddle.reader.buffered, paddle.reader.shuffle])
def test_a_size_below_one_is_refused(decorator):
    with pytest.raises(ValueError, match="size must be 1 or more"):
        decorator(list, 0)
