import os
import sys

import pytest
import troupe


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_second_sweep_with_worker_processes_loads_nothing(here, start, monkeypatch):
    os.mkdir("tmp")
    monkeypatch.setenv("TMPDIR", os.path.abspath("tmp"))
    # The last check below means something only if a live cache does show up in this folder.
    listing = "import os, troupe; troupe.CacheStore(); print(*os.listdir('tmp'))"
    assert here.run(sys.executable, "-c", listing).startswith("troupe")
    total = 3 * sum(i * i for i in range(102))
    assert here.program("cached_dataset.py", start) == f"102 {total} 102\n0 {total} 102\n"
    assert not [name for name in os.listdir("tmp") if name.startswith("troupe")]


def test_datasets_keep_apart_and_none_is_a_value():
    loads = []

    class Nothing:
        def __len__(self):
            return 3

        def __getitem__(self, index):
            loads.append(range(3)[index])

    nothing, letters = troupe.CachedDataset(Nothing()), troupe.CachedDataset("abc")
    assert [*nothing, *nothing, nothing[-1]] == [None] * 7
    assert loads == [0, 1, 2]
    assert "".join(letters) == "abc"
    assert letters.cache_loader.num_keys() == 3
    with pytest.raises(ValueError, match="backend"):
        troupe.CacheLoader("memcached")


def test_a_folder_keeps_what_a_process_had_not_flushed(here):
    program = """import sys, troupe
loader = troupe.CacheLoader(dataset_name="d", writer_buffer_size=20, folder="cache")
print(loader.get(7, lambda key: sys.argv[1]))"""
    assert [here.run(sys.executable, "-c", program, word) for word in "ab"] == ["a\n", "a\n"]


def test_stores_act_as_dicts_on_nodes_and_a_dead_one_is_a_miss(here):
    processes = [here.start("troupe", "node", "--role", "cache") for _ in "ab"]
    addresses = [process.stdout.readline().strip().split(":") for process in processes]
    hosts = [{"host": host, "port": int(port)} for host, port in addresses]
    entries = {f"key{i}": b"\0%d" % i for i in range(100)}
    apart = troupe.ClusterStore(troupe.RedisStore([host], dataset_name="apart") for host in hosts)
    for store in troupe.RedisStore(hosts), apart:
        store.mset(entries)
        store.set("text", "é")
        assert store.mget(["key7", "absent", "key7", "text"]) == [
            b"\x007",
            None,
            b"\x007",
            "é".encode(),
        ]
        assert store.num_keys() == 101
        store.shutdown()
        assert store.status()
    processes[0].kill()
    processes[0].wait()
    assert not apart.status()
    alive = {key: apart.route(key) is apart.stores[1] for key in entries}
    assert apart.mget(list(entries)) == [entries[key] if alive[key] else None for key in entries]
    assert 20 < sum(alive.values()) < 80


def test_a_cached_dataset_is_pytorchs_dataset_although_troupe_does_not_import_pytorch(here):
    program = """import sys, troupe
troupe.CacheLoader().get(1, str)
print("torch" in sys.modules)
from troupe import CachedDataset
import torch
both = CachedDataset("ab") + CachedDataset("c")
print(issubclass(CachedDataset, torch.utils.data.Dataset), type(both).__name__, both[2])"""
    assert here.run(sys.executable, "-c", program) == "False\nTrue ConcatDataset c\n"


def test_a_cached_dataset_works_without_pytorch(here):
    program = """import sys
sys.modules["torch"] = None
from troupe import *
print(*CachedDataset("abc"))"""
    assert here.run(sys.executable, "-c", program) == "a b c\n"
