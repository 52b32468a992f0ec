"""DuckDB: one SQL query over two tables of an in-memory database."""

from collections.abc import Iterator

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from plain_types import plain, restored
from protocol import Engine, Job


def longest_text(parts: list[pa.Table]) -> int:
    texts = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
    columns = (column for part in parts for column in part.columns if column.type in texts)
    return max((pc.max(pc.binary_length(column)).as_py() or 0 for column in columns), default=0)


def query(job: Job, left: pa.Schema, right: pa.Schema) -> str:
    """Returns the join of tables l and r, which have the given columns."""
    columns = {name: f"l.{name}" for name in left.names}
    if job.how not in ("semi", "anti"):
        columns = {name: f"r.{name}" for name in right.names} | columns
    if job.how in ("right", "outer"):
        for key in job.shared_keys:
            # The right key will do for a right join, unless it can be -0.0 where the left is 0.0.
            merge = job.how == "outer" or pa.types.is_floating(left.field(key).type)
            columns[key] = f"coalesce(l.{key}, r.{key}) AS {key}" if merge else f"r.{key}"
    equals = "IS NOT DISTINCT FROM" if job.nulls_equal else "="
    pairs = [f"l.{a} {equals} r.{b}" for a, b in zip(job.left_on, job.right_on, strict=True)]
    how = "full" if job.how == "outer" else job.how
    return f"SELECT {', '.join(columns.values())} FROM l {how} JOIN r ON {' AND '.join(pairs)}"


class Adapter(Engine):
    def __init__(self, job: Job) -> None:
        self.job = job
        options = job.choose(result=("arrow", "table"))
        self.into_table = options["result"] == "table"
        self.db = duckdb.connect(
            config={
                "threads": job.threads or job.cpus,
                "preserve_insertion_order": False,
                "temp_directory": "",  # Never spill.
                "autoinstall_known_extensions": False,
            }
        )
        threads = self.db.sql("SELECT current_setting('threads')").fetchall()[0][0]
        self.versions = {"duckdb": duckdb.__version__}
        self.settings = {"threads": threads, "preserve_insertion_order": "false", **options}

    def load(self, left: list[pa.Table], right: list[pa.Table]) -> None:
        self.fields = [*left[0].schema, *right[0].schema]
        self.db.from_arrow(plain(left)).create("l")
        self.db.from_arrow(plain(right)).create("r")
        # 64-bit offsets are slower, but a batch of a million rows can need them.
        if longest_text(left + right) > 2000:
            self.db.execute("SET arrow_large_buffer_size = true")
            self.settings["arrow_large_buffer_size"] = "true"
        self.query = query(self.job, left[0].schema, right[0].schema)

    def join(self) -> pa.Table | None:
        if self.into_table:
            self.db.execute(f"CREATE TEMP TABLE result AS {self.query}")
            return None
        return self.db.sql(self.query).to_arrow_table()

    def pieces(self, result: pa.Table | None) -> Iterator[pa.Table]:
        batches = pa.RecordBatchReader.from_stream(self.db.table("result") if result is None else result)
        yield restored(batches.schema.empty_table(), self.fields)
        for batch in batches:
            yield restored(pa.table(batch), self.fields)

    def forget(self) -> None:
        self.db.execute("DROP TABLE IF EXISTS result")

    def close(self) -> None:
        self.db.close()
