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
