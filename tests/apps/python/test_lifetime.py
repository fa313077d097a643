import sys

import pytest
from conftest import MPIRUN

DAEMONS = {
    "serving": "troupe.KVServer(0, {0: [0, HOST, 7000, 1]}, 1).start()",
    "training": "troupe.train('lr', 'clicks', format='criteo', passes=10**6)",
    "caching": "[data[i % 3] for data in [troupe.CachedDataset('abc')] for i in range(10**8)]",
}


@pytest.mark.parametrize("call", DAEMONS)
def test_a_process_ends_well_with_a_daemon_thread_in_a_call(here, call):
    here.run("troupe", "generate", "clicks", "--rows", 500, "--output", "clicks")
    program = f"""import threading, time, troupe
HOST = {here.host!r}
thread = threading.Thread(target=lambda: {DAEMONS[call]}, daemon=True)
thread.start()
time.sleep(0.5)
assert thread.is_alive()"""
    process = here.start(sys.executable, "-c", program)
    assert (process.communicate(timeout=60)[1].count("Traceback"), process.returncode) == (0, 0)


def test_a_process_that_still_holds_a_cache_ends_without_a_traceback(here):
    program = """from troupe import CachedDataset
class Squares:
    def __getitem__(self, index):
        return index * index
dataset = CachedDataset(Squares())
print(dataset[3])"""
    process = here.start(sys.executable, "-c", program)
    out, err = process.communicate(timeout=60)
    assert (out, process.returncode) == ("9\n", 0)
    assert "Traceback" not in err


def test_a_forked_worker_loses_nothing_as_it_ends(here):
    program = """import multiprocessing, troupe
def work():
    global loader, file
    loader = troupe.CacheLoader(dataset_name="d", writer_buffer_size=20, folder="cache")
    loader.get(1, lambda key: "kept")
    file = troupe.recordio.writer("records")
    file.write(b"too")
worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
assert worker.exitcode == 0
loader = troupe.CacheLoader(dataset_name="d", folder="cache")
print(loader.get(1, lambda key: "lost"), *troupe.recordio.reader("records"))"""
    assert here.run(sys.executable, "-c", program) == "kept b'too'\n"


def test_workers_that_make_different_calls_end_with_an_error(here):
    program = """import troupe
executor = troupe.AsyncExecutor()
if executor.config_distributed_nodes().is_first_worker():
    executor.get_instance().barrier_worker()
executor.stop()"""
    job = here.start(*MPIRUN, "-n", 4, sys.executable, "-c", program)
    assert "while another calls" in job.communicate(timeout=60)[1]
    assert job.returncode != 0


SERVING = """import threading
book = {0: [0, HOST, 7000, 1]}
class Failing(troupe.KVServer):
    def _push_handler(self, name, ID, data, target):
        raise ValueError("no pushes today")
server = Failing(0, book, 1)
server.init_data("a", [[1]])
server.set_partition_book("a", [0])
threading.Thread(target=server.start, daemon=True).start()
client = troupe.KVClient(book)
client.connect()
"""
# Each ending has a program, and what that program must say on stderr.
ENDINGS = {
    "a copied cache with buffered writes": (
        "import copy\n"
        "loader = copy.deepcopy(troupe.CacheLoader(writer_buffer_size=9))\n"
        "loader.get(1, str)",
        "",
    ),
    "objects that a later exit handler makes": (
        "def late():\n"
        "    os.loader = troupe.CacheLoader(writer_buffer_size=9)\n"
        "    os.loader.get(1, str)\n"
        "    os.writer = troupe.recordio.writer('records')",
        "",
    ),
    "a file that cannot be written": (
        "file = troupe.recordio.writer('/dev/full')\nfile.write(b'a')",
        "a writer could not finish: /dev/full: cannot write",
    ),
    "a reader that is still reading ahead": (
        "samples = troupe.reader.buffered(lambda: range(100), 2)()\nnext(samples)",
        "",
    ),
    "a push that fails": (SERVING + "client.push('a', [0], [[2]])", "no pushes today"),
    "servers that are still shutting down": (SERVING + "client.shut_down()", ""),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_program_ends_without_an_ignored_exception(here, ending):
    program, expected = ENDINGS[ending]
    start = f"""import atexit, os
atexit.register(lambda: globals().get("late", int)())
import troupe
HOST = {here.host!r}
"""
    process = here.start(sys.executable, "-c", start + program)
    err = process.communicate(timeout=60)[1]
    assert process.returncode == 0, err
    assert "Exception" not in err and "Traceback" not in err
    assert expected in err
