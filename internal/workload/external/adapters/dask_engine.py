"""Dask DataFrame on a distributed cluster: a local one, or the user's own.

The workers of a user's cluster lack these files, so no function of ours is sent to them.
"""

import gc
import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import dask
import distributed
import pandas  # noqa: F401 (dask.dataframe would hide which module is missing)
import pyarrow as pa
import pyarrow.compute as pc
from dask import dataframe as dd

import pandas_engine
from frames import STRINGS, refuse_special_floats
from protocol import Job, Refusal

CONNECT_SECONDS = 15
FORGET_SECONDS = 60

LOCAL_CONFIG = {
    # A task is not tried again after its worker has died.
    "distributed.scheduler.allowed-failures": 0,
    # By default, glibc is told to give memory back at once, which slows the next allocation.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # The cluster should be idle between joins.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
}

LOCAL_CLUSTER = {
    "host": "127.0.0.1",
    "scheduler_port": 0,
    # The scheduler serves HTTP even without a dashboard, by default on every interface.
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
    # Workers neither spill nor pause.
    "memory_limit": 0,
    "silence_logs": logging.ERROR,
}


class Adapter(pandas_engine.Adapter):
    def __init__(self, job: Job) -> None:
        self.job = job
        # Dask prefers p2p, which always goes through the disk and is slower for tables that fit in memory.
        self.options = job.choose(shuffle=("tasks", "p2p"), broadcast=("false", "true"))
        self.broadcast = self.options["broadcast"] == "true"
        if self.broadcast and job.how in ("right", "outer"):
            raise Refusal(f"it cannot broadcast the right table in --how {job.how}; leave out broadcast=true")
        # This configures our own process, where the graph is built, and not the cluster.
        dask.config.set({"dataframe.shuffle.method": self.options["shuffle"]})
        with ExitStack() as stack:
            if job.scheduler_address:
                self.client = stack.enter_context(self.connect())
            else:
                dask.config.set(LOCAL_CONFIG)
                self.client = stack.enter_context(
                    distributed.Client(stack.enter_context(self.start_cluster()))
                )
            self.describe()
            self.started = stack.pop_all()

    def start_cluster(self) -> Any:
        threads = self.job.threads or max(self.job.cpus // self.job.workers, 1)
        return distributed.LocalCluster(
            n_workers=self.job.workers, threads_per_worker=threads, **LOCAL_CLUSTER
        )

    def connect(self) -> Any:
        address = self.job.scheduler_address
        try:
            return distributed.Client(address, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise Refusal(
                f"cannot reach a scheduler at {address} ({error}); check --scheduler-address"
            ) from None

    def describe(self) -> None:
        self.threads = self.client.nthreads()
        if not self.threads:
            raise Refusal(f"the cluster at {self.job.scheduler_address} has no workers; start some first")
        reports = self.client.get_versions(packages=["pyarrow"])["workers"].values()
        self.versions = {}
        for name in ("dask", "distributed", "pandas", "pyarrow"):
            found = {report["packages"].get(name) for report in reports}
            if None in found:
                raise Refusal(f"a worker of the cluster has no module {name}; install it there")
            self.versions[name] = ",".join(sorted(found))
        self.settings = {
            "cluster": "user's" if self.job.scheduler_address else "local",
            "workers": len(self.threads),
            "threads": ",".join(map(str, sorted(set(self.threads.values())))),
            "partitions": self.job.workers,
            **self.options,
        }
        if self.job.workers == 1:
            self.settings |= {"shuffle": "none", "broadcast": "false"}
        elif self.broadcast and self.job.how == "inner":
            self.settings["shuffle"] = "none"

    def load(self, left: list[pa.Table], right: list[pa.Table]) -> None:
        for parts, keys in ((left, self.job.left_on), (right, self.job.right_on)):
            refuse_special_floats(parts, keys, "Dask would not bring the equal ones together")
            for key in (part[name] for part in parts for name in keys if part[name].type in STRINGS):
                if pc.any(pc.match_substring(key, "\0")).as_py():
                    raise Refusal("a key holds a NUL, past which Dask may not hash it; join on other columns")
        self.survey(left, right)
        self.tables = [(self.scatter(parts), self.to_frame(parts[0].slice(0, 0))) for parts in (left, right)]
        self.name_inputs()

    def scatter(self, parts: list[pa.Table]) -> list[Any]:
        workers = sorted(self.threads)
        return [
            self.client.scatter(self.to_frame(part), workers=[workers[i % len(workers)]], hash=False)
            for i, part in enumerate(parts)
        ]

    def name_inputs(self) -> None:
        """Gives the partitions new keys, without copying them.

        Dask reuses whatever it holds under a key, including the copy of an input that one worker
        has fetched from another. Every key of a join derives from these, so it finds nothing to reuse.
        """
        self.left, self.right = (
            dd.from_delayed(parts, meta=meta, verify_meta=False, prefix=f"input-{uuid.uuid4().hex}").persist()
            for parts, meta in self.tables
        )
        self.keys = self.wait(self.left) | self.wait(self.right)
        self.joined = False

    def wait(self, frame: Any) -> set[Any]:
        """Returns the keys of a frame's partitions when all of them are in memory."""
        futures = distributed.futures_of(frame)
        distributed.wait(futures)
        for future in futures:
            if future.status != "finished":
                future.result()  # Raises the task's error, which wait does not.
        return {future.key for future in futures}

    def join(self) -> Any:
        if self.joined:
            raise RuntimeError("Dask would hand back the last result, which has not been forgotten")
        self.joined = True
        result = self.sql_join(self.left, self.right).persist()
        self.keys |= self.wait(result)
        return result

    def merge(self, left: Any, right: Any, how: str) -> Any:
        job = self.job
        return left.merge(
            right, how=how, left_on=job.left_on, right_on=job.right_on, broadcast=self.broadcast
        )

    def concat(self, frames: list[Any]) -> Any:
        return dd.concat(frames)

    def filter(self, left: Any, right: Any) -> Any:
        keys = right[self.right_keys]
        if self.job.how == "anti":
            # Duplicates only cost time here, so they are not worth a shuffle of their own.
            return self.without_partner(left, keys.map_partitions(dask.utils.M.drop_duplicates))
        if len(set(self.job.left_on)) == len(self.right_keys) == len(self.job.left_on):
            return self.merge(left, keys, "leftsemi")
        # leftsemi cannot have one column in two pairs.
        return self.merge(left, keys.drop_duplicates(), "inner")[self.left_names]

    def pieces(self, result: Any) -> Iterator[pa.Table]:
        for future in distributed.futures_of(result):
            yield from super().pieces(future.result())

    def forget(self) -> None:
        if self.client.nthreads() != self.threads:
            raise RuntimeError("a worker has left or joined the Dask cluster during the run")
        self.left = self.right = None
        deadline = time.monotonic() + FORGET_SECONDS
        gc.collect()
        while not self.keys.isdisjoint(self.client.who_has()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"Dask still holds the last result after {FORGET_SECONDS} s")
            time.sleep(0.01)
        self.name_inputs()

    def close(self) -> None:
        # A scheduler drops what a client held when that client leaves.
        self.started.close()
