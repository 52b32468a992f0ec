"""The peers that join on the CPU. Each uses every CPU that the process may run on."""

import gc
import os
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

from peer import ANSWER, Input, Method, Peer

CPUS = len(os.sched_getaffinity(0))


def by_name(table: Any) -> list[Any]:
    return [table[name] for name in ANSWER]


def duckdb_methods(data: Input) -> Iterator[Method]:
    import duckdb

    db = duckdb.connect(config={"threads": CPUS, "preserve_insertion_order": False})
    for name, table in (("l", data.left), ("r", data.right)):
        db.register("arrays", table)
        db.execute(f"CREATE TABLE {name} AS FROM arrays")
        db.unregister("arrays")

    def store(query: str) -> None:
        db.execute(f"CREATE TEMP TABLE answer AS {query}")

    def fetch(query: str) -> Any:
        return db.sql(query).to_arrow_table()

    for probe, build in ("rl", "lr"):
        query = f"SELECT key, payload_x, payload_y FROM {probe} JOIN {build} USING (key)"
        yield Method(
            f"{probe} JOIN {build} into a table",
            partial(store, query),
            lambda _: by_name(db.sql("FROM answer").fetchnumpy()),
            lambda: db.execute("DROP TABLE answer"),
        )
        yield Method(f"{probe} JOIN {build} into Arrow", partial(fetch, query), by_name)


def polars_methods(data: Input) -> Iterator[Method]:
    import polars as pl

    # The copy moves the columns into Polars' own allocator.
    left, right = (pl.DataFrame(table).select(pl.all() + 0).lazy() for table in (data.left, data.right))

    def join(first: pl.LazyFrame, second: pl.LazyFrame, engine: Literal["in-memory", "streaming"]) -> Any:
        return first.join(second, on="key", maintain_order="none").collect(engine=engine)

    for order, tables in (("left.join(right)", (left, right)), ("right.join(left)", (right, left))):
        yield Method(f"{order}, in memory", partial(join, *tables, "in-memory"), by_name)
        yield Method(f"{order}, streaming", partial(join, *tables, "streaming"), by_name)


def acero_methods(data: Input) -> Iterator[Method]:
    import pyarrow as pa

    pa.set_cpu_count(CPUS)
    left, right = pa.table(data.left), pa.table(data.right)
    for name, probe, build in (("left", right, left), ("right", left, right)):
        yield Method(f"built on the {name}", partial(probe.join, build, "key", join_type="inner"), by_name)


def dask_methods(data: Input) -> Iterator[Method]:
    import dask
    import dask.dataframe
    import distributed
    import pandas as pd

    dd: Any = dask.dataframe

    def merge(left: Any, right: Any, shuffle: str, wait: bool) -> Any:
        merged = left.merge(right, on="key", shuffle_method=shuffle, broadcast=False).persist()
        if wait:
            distributed.wait(merged)
        return merged

    def columns(merged: Any) -> list[Any]:
        return by_name(merged.compute())

    with dask.config.set(scheduler="threads", num_workers=CPUS):
        left, right = (
            dd.from_pandas(pd.DataFrame(table), npartitions=data.workers).persist()
            for table in (data.left, data.right)
        )
        yield Method("threads, tasks shuffle", partial(merge, left, right, "tasks", False), columns)

    # glibc would otherwise be told to give memory back at once.
    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
    cluster = distributed.LocalCluster(
        n_workers=data.workers,
        threads_per_worker=max(CPUS // data.workers, 1),
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        memory_limit=0,
    )
    with cluster, distributed.Client(cluster) as client:

        def scatter(table: Any) -> Any:
            frame, n = pd.DataFrame(table), len(table["key"])
            parts = [frame[n * i // data.workers : n * (i + 1) // data.workers] for i in range(data.workers)]
            placed = zip(parts, client.nthreads(), strict=True)
            futures = [client.scatter(part, workers=[worker], hash=False) for part, worker in placed]
            return dd.from_delayed(futures, meta=frame[:0], verify_meta=False).persist()

        left, right = scatter(data.left), scatter(data.right)
        distributed.wait([left, right])
        for shuffle in ("tasks", "p2p"):
            yield Method(
                f"{data.workers} processes, {shuffle} shuffle",
                partial(merge, left, right, shuffle, True),
                columns,
                # Until the last result is gone, the scheduler would hand it back as the next.
                partial(forget, client, [left, right]),
            )


def forget(client: Any, inputs: list[Any]) -> None:
    """Waits until a Dask cluster holds nothing but the inputs."""
    import distributed

    kept = {future.key for future in distributed.futures_of(inputs)}
    deadline = time.monotonic() + 60
    gc.collect()
    while set(client.who_has()) - kept:
        if time.monotonic() > deadline:
            raise TimeoutError("Dask still holds the previous result")
        time.sleep(0.01)


# merge-bench joins in huge pages that it keeps between iterations, so each peer may do so too.
JEMALLOC_HUGE = "thp:always,metadata_thp:always"
JEMALLOC_KEEP = JEMALLOC_HUGE + ",dirty_decay_ms:-1,muzzy_decay_ms:-1"
GLIBC_HUGE = "glibc.malloc.hugetlb=1"
GLIBC_KEEP = GLIBC_HUGE + f":glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 40}"


def allocators(jemalloc: str | None, **more: str) -> dict[str, dict[str, str]]:
    """Returns the settings for glibc and for a jemalloc that reads the given variable."""
    huge, keep = {"GLIBC_TUNABLES": GLIBC_HUGE, **more}, {"GLIBC_TUNABLES": GLIBC_KEEP, **more}
    if jemalloc:
        huge[jemalloc], keep[jemalloc] = JEMALLOC_HUGE, JEMALLOC_KEEP
    return {"default allocator": {}, "huge pages": huge, "huge pages kept for reuse": keep}


# Arrow's default allocator is mimalloc, which asks for huge pages by itself.
ARROW = allocators(None, ARROW_DEFAULT_MEMORY_POOL="system") | {
    "mimalloc, kept for reuse": {"ARROW_DEFAULT_MEMORY_POOL": "mimalloc", "MIMALLOC_PURGE_DELAY": "-1"}
}

PEERS = {
    "duckdb": Peer("duckdb", "cpu", duckdb_methods, allocators("DUCKDB_JE_MALLOC_CONF")),
    "polars": Peer("polars", "cpu", polars_methods, allocators("_RJEM_MALLOC_CONF")),
    "acero": Peer("pyarrow", "cpu", acero_methods, ARROW),
    "dask": Peer("distributed", "cpu", dask_methods, allocators(None)),
}
