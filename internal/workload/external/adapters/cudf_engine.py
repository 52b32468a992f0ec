"""cuDF on one GPU. It has never been run against cuDF itself."""

from typing import Any

import cudf
import cupy
import pyarrow as pa
import rmm

import pandas_engine
from frames import refuse_special_floats
from protocol import Job, Refusal


def require_gpu(job: Job) -> None:
    if job.type != "gpu":
        raise Refusal("it joins only on a GPU; pass --type gpu")


class GPUFrames(pandas_engine.Adapter):
    """Converts to and from cuDF, any column of which can hold nulls."""

    def to_frame(self, table: pa.Table) -> Any:
        for column_type in table.schema.types:
            if pa.types.is_decimal256(column_type) or "binary" in str(column_type):
                raise Refusal(f"cuDF has no type {column_type}; leave the column out with --columns")
        keys = [key for key in self.job.left_on + self.job.right_on if key in table.column_names]
        refuse_special_floats([table], keys, "cuDF's dropna takes NaN for null")
        return cudf.DataFrame.from_arrow(self.carry(table).combine_chunks())

    def to_arrow(self, frame: Any) -> pa.Table:
        return self.restore(frame.to_arrow(preserve_index=False))


class Adapter(GPUFrames):
    def __init__(self, job: Job) -> None:
        require_gpu(job)
        self.job = job
        self.versions = {"cudf": cudf.__version__, "rmm": rmm.__version__, "pyarrow": pa.__version__}
        self.settings = {"gpus": 1, "allocator": "pool", **job.choose()}
        rmm.reinitialize(pool_allocator=True)

    def load(self, left: list[pa.Table], right: list[pa.Table]) -> None:
        super().load(left, right)
        cupy.cuda.runtime.deviceSynchronize()

    def join(self) -> Any:
        result = super().join()
        cupy.cuda.runtime.deviceSynchronize()
        return result

    def concat(self, frames: list[Any]) -> Any:
        return cudf.concat(frames, ignore_index=True)

    def filter(self, left: Any, right: Any) -> Any:
        return self.merge(left, right[self.right_keys], "left" + self.job.how)[self.left_names]
