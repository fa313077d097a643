"""Benchmarks `troupe recommend` on a million items, with its index and without."""

import random
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from lines import Line, Setting
from runs import BINARY, CORES, Result, pinned, train, troupe

ITEMS = 1_000_000
ITEMS_ON_SHELF = 200
SHELVES_IN_AISLE = 25
EVENTS_OF_USER = 10
USERS_ASKED = 2000


def write_log(path: Path, asked: Path, items: int) -> None:
    """Writes the events of users who each keep to one shelf, and now and then to its aisle.

    Every item occurs, and the first ones on a shelf occur most. `asked` gets further users.
    """
    draw = random.Random(1)
    shelves = items // ITEMS_ON_SHELF

    def some_item(shelf: int) -> int:
        if draw.random() < 0.2:
            aisle = shelf - shelf % SHELVES_IN_AISLE
            shelf = min(aisle + draw.randrange(SHELVES_IN_AISLE), shelves - 1)
        return shelf * ITEMS_ON_SHELF + int(ITEMS_ON_SHELF * draw.random() ** 2)

    def write(target: Path, users: list[list[int]]) -> None:
        with target.open("w") as out:
            print("user,item,shelf", file=out)
            for user, own in enumerate(users):
                out.writelines(f"u{user},i{item},s{item // ITEMS_ON_SHELF}\n" for item in own)

    users = []
    for shelf in range(shelves):
        events = [*range(shelf * ITEMS_ON_SHELF, (shelf + 1) * ITEMS_ON_SHELF)]
        events += [some_item(shelf) for _ in range(2 * ITEMS_ON_SHELF)]
        draw.shuffle(events)
        users += [events[i : i + EVENTS_OF_USER] for i in range(0, len(events), EVENTS_OF_USER)]
    draw.shuffle(users)
    write(path, users)
    homes = [draw.randrange(shelves) for _ in range(USERS_ASKED)]
    write(asked, [[some_item(shelf) for _ in range(EVENTS_OF_USER)] for shelf in homes])


def pairs_in(result: Result) -> set[tuple[str, str]]:
    return {(row["user"], row["item"]) for row in result["recommendations"]}


def recommend(bench: Setting) -> Iterator[Line]:
    log, asked, model = (bench.scratch / name for name in ("log.csv", "asked.csv", "shop"))
    write_log(log, asked, ITEMS)
    job = "--model", "retrieval", "--user", "user", "--item", "item", "--item-features", "shelf"
    train(*job, "--train", log, "--passes", 2, "--output", model, threads=min(2, len(CORES)))
    words = "recommend", model, "--data", asked
    start = time.monotonic()
    pinned(2, BINARY, *words, "--json")
    first_seconds = time.monotonic() - start

    def milliseconds(result: Result) -> float:
        return float(1000 * result["search_seconds"] / result["users"])

    exact = troupe(*words, "--exact")
    start = time.monotonic()
    turns = [troupe(*words) for _ in range(bench.rounds)]
    later_seconds = (time.monotonic() - start) / bench.rounds
    each = median(map(milliseconds, turns))
    found = len(pairs_in(turns[0]) & pairs_in(exact)) / len(pairs_in(exact))
    work = f"The top ten of {ITEMS:,} items"
    measured = f"{each:.2f} ms a user; {milliseconds(exact):.2f} ms with --exact"
    yield Line(f"{work}, one core", measured, "under 1 ms", each < 1)
    yield Line(work, f"{found:.1%} of the exact top ten", "at least 95%", found >= 0.95)
    yield Line(
        f"The whole command for {USERS_ASKED:,} users",
        f"{first_seconds:.0f} s on two cores while it builds the index; then {later_seconds:.1f} s",
    )
