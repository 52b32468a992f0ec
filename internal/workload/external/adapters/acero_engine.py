"""Acero, the engine of Arrow C++: the hash join behind pyarrow's Table.join."""

import os

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.acero import Declaration, HashJoinNodeOptions, ProjectNodeOptions, TableSourceNodeOptions

from protocol import Engine, Job, Refusal

# Acero builds its hash table on its second input. These are its names for each kind of join when
# that is the right table, and when it is the left.
JOIN_TYPES = {
    "inner": ("inner", "inner"),
    "left": ("left outer", "right outer"),
    "right": ("right outer", "left outer"),
    "outer": ("full outer", "full outer"),
    "semi": ("left semi", "right semi"),
    "anti": ("left anti", "right anti"),
}


def table(parts: list[pa.Table]) -> pa.Table:
    # Acero does not join tables that have a column of the null type.
    schema = pa.schema((f.name, pa.int8() if f.type == pa.null() else f.type) for f in parts[0].schema)
    return pa.concat_tables(parts).cast(schema).combine_chunks()


def refuse_unlike_bits(left: pa.ChunkedArray, right: pa.ChunkedArray) -> None:
    """Acero compares float keys by their bits, so it would miss matches that SQL finds."""
    values = pa.chunked_array(left.chunks + right.chunks, left.type).cast(pa.float64())
    for equal in (pc.equal(values, 0), pc.is_nan(values)):
        if len(values.filter(equal).combine_chunks().view(pa.int64()).unique()) > 1:
            raise Refusal(
                f"a {left.type} key holds both 0.0 and -0.0, or NaNs of different bits, which it does not "
                "match; join on other columns"
            )


class Adapter(Engine):
    def __init__(self, job: Job) -> None:
        if job.nulls_equal:
            raise Refusal("pyarrow has no join in which null keys match; leave out --nulls-equal")
        self.job = job
        options = job.choose()
        if job.threads or "OMP_NUM_THREADS" not in os.environ:
            pa.set_cpu_count(job.threads or job.cpus)
        self.versions = {"pyarrow": pa.__version__}
        self.settings = {"threads": pa.cpu_count(), "pool": pa.default_memory_pool().backend_name, **options}

    def load(self, left: list[pa.Table], right: list[pa.Table]) -> None:
        self.left, self.right = table(left), table(right)
        for a, b in zip(self.job.left_on, self.job.right_on, strict=True):
            if pa.types.is_floating(self.left[a].type):
                refuse_unlike_bits(self.left[a], self.right[b])
        self.build_left = len(self.left) <= len(self.right)
        self.settings["build"] = "left" if self.build_left else "right"

    def join(self) -> pa.Table:
        job, shared = self.job, self.job.shared_keys
        left, right = self.left.column_names, self.right.column_names
        # Only an outer join needs a shared key from both tables.
        if job.how in ("semi", "anti"):
            right = []
        elif job.how == "right" or (job.how == "inner" and self.build_left):
            left = [name for name in left if name not in shared]
        elif job.how != "outer":
            right = [name for name in right if name not in shared]

        order = -1 if self.build_left else 1
        options = HashJoinNodeOptions(
            JOIN_TYPES[job.how][self.build_left],
            *(job.left_on, job.right_on)[::order],
            *(left, right)[::order],
            output_suffix_for_right="_build",
        )
        sources = [Declaration("table_source", TableSourceNodeOptions(t)) for t in (self.left, self.right)]
        plan = Declaration("hashjoin", options, sources[::order])
        if job.how == "outer" and shared:
            columns = {name: pc.field(name) for name in left + right}
            columns |= {key: pc.coalesce(pc.field(key), pc.field(f"{key}_build")) for key in shared}
            plan = Declaration("project", ProjectNodeOptions(list(columns.values()), list(columns)), [plan])
        return plan.to_table()

    def pieces(self, result: pa.Table) -> list[pa.Table]:
        return [result]
