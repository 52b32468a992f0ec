"""pandas: DataFrame.merge, which uses one thread."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from frames import STRINGS, FrameEngine, view
from protocol import PIECE_ROWS, Job

MASKED = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}


def to_array(column: pa.ChunkedArray, nullable: bool) -> Any:
    """Numbers go into NumPy, where keys merge fastest. Without a mask, a null would turn them to floats."""
    if pa.types.is_decimal(column.type):
        column = view(column, pa.binary(column.type.byte_width))
    if column.type in STRINGS:
        return pd.arrays.ArrowExtensionArray(column.cast(pa.large_string()).combine_chunks())
    if not pa.types.is_primitive(column.type):
        return pd.arrays.ArrowExtensionArray(column.cast(pa.large_binary()).combine_chunks())
    values = column.fill_null(pa.scalar(0).cast(column.type)).to_numpy()
    if not nullable:
        return values
    return MASKED.get(values.dtype.kind, pd.arrays.IntegerArray)(values, column.is_null().to_numpy())


class Adapter(FrameEngine):
    def __init__(self, job: Job) -> None:
        self.job = job
        self.versions = {"pandas": pd.__version__, "pyarrow": pa.__version__}
        self.settings = {"threads": 1, **job.choose()}

    def to_frame(self, table: pa.Table) -> Any:
        table = self.carry(table)
        return pd.DataFrame(
            {name: to_array(table[name], name in self.nullable) for name in table.column_names}
        )

    def to_arrow(self, frame: Any) -> pa.Table:
        # Table.from_pandas would turn NaN into null.
        return self.restore(
            pa.table({name: pa.array(frame[name].values, from_pandas=False) for name in frame})
        )

    def load(self, left: list[pa.Table], right: list[pa.Table]) -> None:
        self.survey(left, right)
        self.left, self.right = (self.to_frame(pa.concat_tables(parts)) for parts in (left, right))

    def join(self) -> Any:
        return self.sql_join(self.left, self.right)

    def concat(self, frames: list[Any]) -> Any:
        return pd.concat(frames, ignore_index=True)

    def filter(self, left: Any, right: Any) -> Any:
        job = self.job
        # isin is the fastest, but it takes one key, and rounds large integers if a null is among them.
        if len(job.left_on) == 1 and not (job.nulls_equal and self.right_null_keys):
            found = left[job.left_on[0]].isin(right[job.right_on[0]])
            return left[found if job.how == "semi" else ~found]
        keys = right[self.right_keys].drop_duplicates()
        if job.how == "anti":
            return self.without_partner(left, keys)
        return self.merge(left, keys, "inner")[self.left_names]

    def pieces(self, result: Any) -> Iterator[pa.Table]:
        for start in range(0, max(len(result), 1), PIECE_ROWS):
            yield self.to_arrow(result.iloc[start : start + PIECE_ROWS])
