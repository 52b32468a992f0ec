"""Polars: a lazy join of two data frames, collected."""

from collections.abc import Iterator
from typing import Any

import polars as pl
import pyarrow as pa

from plain_types import plain, restored
from protocol import PIECE_ROWS, Engine, Job


def frame(parts: list[pa.Table]) -> pl.LazyFrame:
    borrowed = pl.DataFrame(plain(parts))
    # The gather copies each column out of Arrow's memory, into one chunk from Polars' allocator.
    return borrowed.select(pl.all().gather(pl.int_range(pl.len()))).rechunk().lazy()


class Adapter(Engine):
    def __init__(self, job: Job) -> None:
        self.job = job
        self.options: dict[str, Any] = job.choose(engine=("in-memory", "streaming"))
        self.versions = {"polars": pl.__version__}
        # Polars takes its threads from POLARS_MAX_THREADS, which --threads sets.
        self.settings = {"threads": pl.thread_pool_size(), **self.options}

    def load(self, left: list[pa.Table], right: list[pa.Table]) -> None:
        self.fields = [*left[0].schema, *right[0].schema]
        self.left, self.right = frame(left), frame(right)
        # Polars merges every pair of keys or none, and in a right join it keeps the right key, which
        # can be -0.0 where the left is 0.0. Where that will not do, join merges the keys itself.
        job = self.job
        floats = any(pa.types.is_floating(left[0][key].type) for key in job.left_on)
        self.coalesce = job.left_on == job.right_on and not (job.how == "right" and floats)

    def join(self) -> pl.DataFrame:
        job = self.job
        joined = self.left.join(
            self.right,
            left_on=job.left_on,
            right_on=job.right_on,
            how="full" if job.how == "outer" else job.how,
            nulls_equal=job.nulls_equal,
            coalesce=self.coalesce,
            maintain_order="none",
        )
        if not self.coalesce and job.how not in ("semi", "anti"):
            for key in job.shared_keys:
                if job.how in ("right", "outer"):
                    joined = joined.with_columns(pl.coalesce(key, f"{key}_right"))
                joined = joined.drop(f"{key}_right")
        result: pl.DataFrame = joined.collect(engine=self.options["engine"])
        return result

    def pieces(self, result: pl.DataFrame) -> Iterator[pa.Table]:
        for first in range(0, max(result.height, 1), PIECE_ROWS):
            yield restored(result.slice(first, PIECE_ROWS).to_arrow(), self.fields)
