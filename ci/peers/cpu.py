"""The peers that join on the CPU. Each uses every CPU that the process may run on."""

import gc
import os
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

from peer import Input, Method, Order, Peer

CPUS = len(os.sched_getaffinity(0))
# The rows of an answer that are converted to Arrow at a time, for its check.
PIECE_ROWS = 1 << 18


def duckdb_methods(data: Input) -> Iterator[Method]:
    import duckdb

    db = duckdb.connect(config={"threads": CPUS, "preserve_insertion_order": False})
    for name in list(data.tables):
        db.register("arrays", data.tables.pop(name))
        db.execute(f"CREATE TABLE {name[0]} AS FROM arrays")
        db.unregister("arrays")

    def store(query: str) -> None:
        db.execute(f"CREATE TEMP TABLE answer AS {query}")

    def fetch(query: str) -> Any:
        return db.sql(query).to_arrow_table()

    condition = f"USING ({data.left_on})" if data.one_key else f"ON {data.left_on} = {data.right_on}"
    for order in data.orders():
        join = f"{order.names[0][0]} {order.how.upper()} JOIN {order.names[1][0]}"
        query = f"SELECT * FROM {join} {condition}"
        yield Method(
            f"{join} into a table",
            partial(store, query),
            lambda _: db.sql("FROM answer").to_arrow_reader(PIECE_ROWS),
            lambda: db.execute("DROP TABLE answer"),
        )
        yield Method(f"{join} into Arrow", partial(fetch, query), lambda table: [table])


def polars_methods(data: Input) -> Iterator[Method]:
    import polars as pl

    # The gather moves each column into one chunk from Polars' own allocator.
    copy = pl.all().gather(pl.int_range(pl.len()))
    frames = {
        name: pl.DataFrame(data.tables.pop(name)).select(copy).rechunk().lazy() for name in list(data.tables)
    }

    def join(order: Order, engine: Literal["in-memory", "streaming"]) -> Any:
        first, second = (frames[name] for name in order.names)
        return first.join(
            second,
            left_on=order.keys[0],
            right_on=order.keys[1],
            how=order.how,
            coalesce=data.one_key,
            maintain_order="none",
        ).collect(engine=engine)

    def pieces(frame: Any) -> Iterator[Any]:
        return (piece.to_arrow() for piece in frame.iter_slices(PIECE_ROWS))

    for order in data.orders():
        name = "{}.join({})".format(*order.names)
        yield Method(f"{name}, in memory", partial(join, order, "in-memory"), pieces)
        yield Method(f"{name}, streaming", partial(join, order, "streaming"), pieces)


def acero_methods(data: Input) -> Iterator[Method]:
    import pyarrow as pa

    pa.set_cpu_count(CPUS)
    for order in data.orders():
        probe, build = (data.tables[name] for name in order.names)
        how = "inner" if order.how == "inner" else f"{order.how} outer"
        join = partial(probe.join, build, *order.keys, join_type=how, coalesce_keys=data.one_key)
        yield Method(f"built on the {order.names[1]}", join, lambda table: [table])


def dask_methods(data: Input) -> Iterator[Method]:
    import dask
    import dask.dataframe
    import distributed
    import pyarrow as pa

    dd: Any = dask.dataframe
    frames = [data.tables.pop(name).to_pandas() for name in ("left", "right")]

    def merge(left: Any, right: Any, shuffle: str, wait: bool) -> Any:
        merged = left.merge(right, on="key", shuffle_method=shuffle, broadcast=False).persist()
        if wait:
            distributed.wait(merged)
        return merged

    def pieces(merged: Any) -> list[Any]:
        return [pa.Table.from_pandas(merged.compute(), preserve_index=False)]

    with dask.config.set(scheduler="threads", num_workers=CPUS):
        left, right = (dd.from_pandas(frame, npartitions=data.workers).persist() for frame in frames)
        yield Method("threads, tasks shuffle", partial(merge, left, right, "tasks", False), pieces)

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

        def scatter(frame: Any) -> Any:
            n = len(frame)
            parts = [frame[n * i // data.workers : n * (i + 1) // data.workers] for i in range(data.workers)]
            placed = zip(parts, client.nthreads(), strict=True)
            futures = [client.scatter(part, workers=[worker], hash=False) for part, worker in placed]
            return dd.from_delayed(futures, meta=frame[:0], verify_meta=False).persist()

        left, right = map(scatter, frames)
        distributed.wait([left, right])
        for shuffle in ("tasks", "p2p"):
            yield Method(
                f"{data.workers} processes, {shuffle} shuffle",
                partial(merge, left, right, shuffle, True),
                pieces,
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
    "dask": Peer("distributed", "cpu", dask_methods, allocators(None), integers_only=True),
}
