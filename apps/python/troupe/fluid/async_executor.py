import os
import shlex
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from .._arguments import Path, Paths, command, paths_of
from ..errors import UsageError
from .data_feed_desc import DataFeedDesc
from .jobs import job_of
from .lowering import Lowering
from .mpi_cluster import Instance
from .program import Program, Variable, default_main_program, unviewed
from .scope import PartlyTrained, global_scope

# This awk command turns the output of `hadoop fs -ls -R` into each file's size, time and path.
HADOOP_FILES = r"""awk '/^-/ { path = $0; for (i = 0; i < 7; ++i) sub(/^[^ ]+ +/, "", path)
  print $5 "\t" $6 " " $7 "\t" path }'"""


def _fetched(variable: Variable, lowered: Lowering) -> str | None:
    """Returns the name under which --fetch logs `variable`, or None if it cannot be logged."""
    variable = unviewed(variable)
    if variable in lowered.layer_of and variable.op != "embedding":
        return lowered.layer_of[variable]
    names = {"mean": "loss", "sum": "loss", "softmax": "prediction", "sigmoid": "prediction"}
    return variable.op if variable.op in ("accuracy", "auc") else names.get(variable.op)


class AsyncExecutor:
    def __init__(self, place: object = None, run_mode: str = "") -> None:
        self.instance: Instance | None = None

    def run(
        self,
        program: Program | None,
        data_feed: DataFeedDesc,
        filelist: Paths,
        thread_num: int,
        fetch: Variable | Sequence[Variable] | None,
        mode: str = "",
        debug: bool = False,
        *,
        max_bad_rows: int = 0,
    ) -> None:
        """Trains `program` for one pass over `filelist`.

        After `init_worker`, every worker must call `run`, and their files together make one job.
        """
        if data_feed is None or filelist is None:
            raise UsageError("run needs a data_feed and a filelist")
        if not isinstance(thread_num, Integral) or thread_num < 1:
            raise UsageError(f"thread_num must be a whole number of at least 1, not {thread_num!r}")
        if mode not in ("", "mpi"):
            raise UsageError(
                f"mode must be '' or 'mpi', not {mode!r}\n  pass debug as a keyword argument"
            )
        job, lowered = job_of(program or default_main_program(), data_feed)
        scope, files = global_scope(), paths_of(filelist)
        # More threads than cores would only make the updates staler.
        threads = min(thread_num, len(os.sched_getaffinity(0)))
        more: dict[str, Any] = {"threads": threads, "max_bad_rows": max_bad_rows}
        if debug:
            variables = [fetch] if isinstance(fetch, Variable) else fetch or []
            names = [name for each in variables if (name := _fetched(each, lowered))]
            more["fetch"] = list(dict.fromkeys(names)) or ["loss"]
        if mode == "mpi" or self.instance:
            cluster = self.get_instance()
            workers = cluster.get_node_cnt() // 2
            try:
                summary = cluster._together(
                    job, files, threads, lambda: scope._train(job, lowered, workers=workers, **more)
                )
            except PartlyTrained:
                scope._note(job, lowered)  # Only the first worker's scope has noted it so far.
                raise
        elif files:
            summary = scope._train(job, lowered, train=files, **more)
        else:
            raise UsageError("the filelist is empty")
        scope._note(job, lowered, summary)

    def config_distributed_nodes(self) -> Instance:
        """Joins the ranks that mpirun started. Even ranks are servers, and odd ranks workers."""
        self.instance = self.instance or Instance()
        return self.instance

    def get_instance(self) -> Instance:
        if self.instance is None:
            raise UsageError(
                "the executor is not part of a cluster\n  call config_distributed_nodes first"
            )
        return self.instance

    def init_server(self, dist_desc: object) -> None:
        """Starts this rank's server, and returns once every worker has called `init_worker`."""
        self.get_instance()._start(as_server=True)

    def init_worker(self, dist_desc: object, startup_program: Program) -> None:
        scope = global_scope()
        scope._master = self.get_instance()._start(as_server=False)
        scope._reset()

    def init_model(self) -> None:
        """Does nothing, because parameters get their first values from their layers' settings."""
        self.get_instance()

    def save_model(self, save_path: Path) -> None:
        """Saves the model in a folder that every server must see. Only one worker calls it."""
        if not self.get_instance().is_worker():
            raise UsageError("save_model must be called by a worker, not by a server")
        global_scope()._save(save_path, default_main_program())

    def stop(self) -> None:
        """Shuts the cluster down. Every rank must call it."""
        self.get_instance()._stop()

    def download_data(
        self,
        afs_path: str,
        local_path: Path,
        fs_default_name: str,
        ugi: str,
        file_cnt: int,
        hadoop_home: str = "$HADOOP_HOME",
        process_num: int = 12,
    ) -> list[str]:
        """Downloads this worker's share of the files under `afs_path`, and returns their paths.

        As in Paddle, `file_cnt` is ignored.
        """
        instance = self.get_instance()
        hadoop = shlex.join(
            [
                os.path.join(os.path.expandvars(hadoop_home), "bin/hadoop"),
                "fs",
                f"-Dfs.default.name={fs_default_name}",
                f"-Dhadoop.job.ugi={ugi}",
            ]
        )
        files: list[str] = command(
            "download",
            data=afs_path,
            output=local_path,
            list_command=f'{hadoop} -ls -R "$TROUPE_FILE" | {HADOOP_FILES}',
            read_command=f'{hadoop} -cat "$TROUPE_FILE"',
            rank=instance.get_worker_index(),
            workers=instance.get_node_cnt() // 2,
            threads=process_num,
        )["files"]
        instance.barrier_worker()
        return files
