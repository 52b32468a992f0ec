"""Polars: a lazy join of two data frames, collected."""

from collections.abc import Iterator
from typing import Any

import polars as pl
import pyarrow as pa

from protocol import PIECE_ROWS, Engine, Job, Refusal


def held_as(field: pa.Field) -> pa.DataType:
    """Returns a type in which Polars holds every value of the column exactly."""
    kind = field.type
    if pa.types.is_temporal(kind):  # Polars lacks some units and time zones.
        return pa.int32() if kind.bit_width == 32 else pa.int64()
    if pa.types.is_decimal(kind):
        if not 0 <= kind.scale <= kind.precision <= 38:
            raise Refusal(f"it cannot hold a column of type {kind}; leave the column out with --columns")
        return pa.decimal128(kind.precision, kind.scale)
    return {pa.float16(): pa.float32(), pa.null(): pa.int8()}.get(kind, kind)


def frame(parts: list[pa.Table]) -> pl.LazyFrame:
    schema = pa.schema((field.name, held_as(field)) for field in parts[0].schema)
    borrowed = pl.DataFrame(pa.concat_tables(parts).cast(schema))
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
        fields = [*left[0].schema, *right[0].schema]
        self.temporal = {field.name: field.type for field in fields if pa.types.is_temporal(field.type)}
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
            for key in set(job.shared_keys):
                if job.how in ("right", "outer"):
                    joined = joined.with_columns(pl.coalesce(key, f"{key}_right"))
                joined = joined.drop(f"{key}_right")
        result: pl.DataFrame = joined.collect(engine=self.options["engine"])
        return result

    def pieces(self, result: pl.DataFrame) -> Iterator[pa.Table]:
        for first in range(0, max(result.height, 1), PIECE_ROWS):
            piece = result.slice(first, PIECE_ROWS).to_arrow()
            yield piece.cast(pa.schema((f.name, self.temporal.get(f.name, f.type)) for f in piece.schema))
