"""DuckDB: one SQL query over two tables of an in-memory database."""

from collections.abc import Iterator

import duckdb
import pyarrow as pa

from protocol import Engine, Job, Refusal


def held_as(field: pa.Field) -> pa.DataType:
    """Returns a type in which DuckDB holds every value of the column exactly."""
    kind = field.type
    if pa.types.is_temporal(kind):  # DuckDB would round some units to microseconds.
        return pa.int32() if kind.bit_width == 32 else pa.int64()
    if pa.types.is_decimal(kind):
        if not 0 <= kind.scale <= kind.precision <= 38:
            raise Refusal(f"it cannot hold a column of type {kind}; leave the column out with --columns")
        return pa.decimal128(kind.precision, kind.scale)
    return pa.float32() if kind == pa.float16() else kind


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
                "arrow_large_buffer_size": True,  # Or a batch of the result is limited to 2 GiB of text.
                "temp_directory": "",  # Never spill.
                "autoinstall_known_extensions": False,
            }
        )
        threads = self.db.sql("SELECT current_setting('threads')").fetchall()[0][0]
        self.versions = {"duckdb": duckdb.__version__}
        self.settings = {"threads": threads, "preserve_insertion_order": "false", **options}

    def load(self, left: list[pa.Table], right: list[pa.Table]) -> None:
        fields = [*left[0].schema, *right[0].schema]
        self.temporal = {field.name: field.type for field in fields if pa.types.is_temporal(field.type)}
        for name, parts in (("l", left), ("r", right)):
            schema = pa.schema((field.name, held_as(field)) for field in parts[0].schema)
            self.db.from_arrow(pa.concat_tables(parts).cast(schema)).create(name)
        self.query = query(self.job, left[0].schema, right[0].schema)

    def join(self) -> pa.Table | None:
        if self.into_table:
            self.db.execute(f"CREATE TEMP TABLE result AS {self.query}")
            return None
        return self.db.sql(self.query).to_arrow_table()

    def pieces(self, result: pa.Table | None) -> Iterator[pa.Table]:
        batches = pa.RecordBatchReader.from_stream(self.db.table("result") if result is None else result)
        schema = pa.schema((old.name, self.temporal.get(old.name, old.type)) for old in batches.schema)
        yield schema.empty_table()
        for batch in batches:
            yield pa.table(batch).cast(schema)

    def forget(self) -> None:
        self.db.execute("DROP TABLE IF EXISTS result")

    def close(self) -> None:
        self.db.close()
