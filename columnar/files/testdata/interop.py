"""Writes tables with pyarrow, Polars and DuckDB, and checks copies of them.

write DIR         fills DIR with the same rows in many encodings
check DIR COPIES  checks that each library reads COPIES/NAME as it reads DIR/NAME
"""

import decimal
import random
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 1500


def make_table() -> pa.Table:
    rng = random.Random(1)

    def column(kind: pa.DataType, draw: Callable[[], Any]) -> pa.Array:
        return pa.array([None if rng.random() < 0.2 else draw() for _ in range(ROWS)], kind)

    def integers(kind: pa.DataType, low: int, high: int) -> pa.Array:
        return column(kind, lambda: rng.choice([low, high, rng.randint(low, high)]))

    def decimals(precision: int, scale: int) -> pa.Array:
        largest = 10**precision - 1
        return column(
            pa.decimal128(precision, scale),
            lambda: decimal.Decimal(f"{rng.randint(-largest, largest)}e-{scale}"),
        )

    def word() -> str:
        return "".join(rng.choices("abcé", k=rng.randrange(12)))

    columns = {
        "row": pa.array(range(ROWS)),
        "nothing": pa.nulls(ROWS),
        "no_values": pa.nulls(ROWS, pa.int32()),
    }
    for bits in (8, 16, 32, 64):
        columns[f"int{bits}"] = integers(
            pa.type_for_alias(f"int{bits}"), -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
        )
        columns[f"uint{bits}"] = integers(pa.type_for_alias(f"uint{bits}"), 0, 2**bits - 1)
    for unit in ("s", "ms", "us", "ns"):
        columns[f"local_{unit}"] = integers(pa.timestamp(unit), -(2**31), 2**32)
        columns[f"zoned_{unit}"] = integers(pa.timestamp(unit, "Europe/Oslo"), 0, 2**32)
        columns[f"duration_{unit}"] = integers(pa.duration(unit), -(2**31), 2**32)
        columns[f"time_{unit}"] = integers(
            pa.time32(unit) if unit in ("s", "ms") else pa.time64(unit), 0, 86399
        )
    columns |= {
        "bool": column(pa.bool_(), lambda: rng.random() < 0.5),
        "float32": column(pa.float32(), rng.random),
        "float64": column(pa.float64(), rng.random),
        "date32": integers(pa.date32(), -30000, 30000),
        "decimal5": decimals(5, 2),
        "decimal18": decimals(18, 0),
        "decimal38": decimals(38, 10),
        "string": column(pa.string(), word),
        "large_string": column(pa.large_string(), word),
        "binary": column(pa.binary(), lambda: rng.randbytes(rng.randrange(9))),
        "fixed": column(pa.binary(5), lambda: rng.randbytes(5)),
        "uuid": column(pa.binary(16), lambda: uuid.UUID(int=rng.getrandbits(128)).bytes).cast(pa.uuid()),
        "category": column(pa.string(), lambda: rng.choice(["ash", "elm", "oak"])).cast(
            pa.dictionary(pa.int8(), pa.string())
        ),
        "size": pa.DictionaryArray.from_arrays(
            integers(pa.int8(), 1, 3), ["unused", "small", "", "large"], ordered=True
        ),
        "no_category": pa.nulls(ROWS, pa.dictionary(pa.int32(), pa.string())),
        "numbered_category": integers(pa.int64(), 5, 9).dictionary_encode(),
        "float16": integers(pa.int16(), -100, 100).cast(pa.float32()).cast(pa.float16()),
        "date64": integers(pa.date32(), -30000, 30000).cast(pa.date64()),
        "many_categories": column(pa.string(), word).dictionary_encode(),
    }
    return pa.table(columns)


def write(folder: Path) -> None:
    table = make_table()
    small_pages: dict[str, Any] = {"data_page_size": 200, "write_batch_size": 67, "row_group_size": 700}
    for codec in ("none", "snappy", "gzip", "brotli", "zstd", "lz4"):
        pq.write_table(table, folder / f"{codec}.parquet", compression=codec, write_page_checksum=True)
    for version in ("1.0", "2.0"):
        options = small_pages | {"data_page_version": version}
        pq.write_table(
            table, folder / f"dictionary_{version}.parquet", dictionary_pagesize_limit=500, **options
        )
        pq.write_table(table, folder / f"plain_{version}.parquet", use_dictionary=False, **options)
    encodings = {
        "DELTA_BINARY_PACKED": ["row", "no_values", "int8", "int32", "uint32", "int64", "uint64", "date32"],
        "DELTA_LENGTH_BYTE_ARRAY": ["string", "binary"],
        "DELTA_BYTE_ARRAY": ["string", "fixed", "decimal38"],
        "BYTE_STREAM_SPLIT": ["float32", "float64", "int32", "fixed"],
    }
    for encoding, names in encodings.items():
        for label, options in (("small", small_pages), ("large", {})):
            path = folder / f"{encoding}_{label}.parquet"
            pq.write_table(
                table.select(names), path, use_dictionary=False, column_encoding=encoding, **options
            )
    pq.write_table(
        table.select(["decimal5", "decimal18"]), folder / "integers.parquet", store_decimal_as_integer=True
    )
    pq.write_table(table.select(["local_ns"]), folder / "int96.parquet", use_deprecated_int96_timestamps=True)
    pq.write_table(table.slice(0, 0), folder / "empty.parquet")
    for packing in (None, "lz4", "zstd"):
        with pa.ipc.new_file(
            folder / f"{packing}.arrow", table.schema, options=pa.ipc.IpcWriteOptions(compression=packing)
        ) as out:
            out.write_table(table, max_chunksize=333)
    with pa.ipc.new_stream(folder / "stream.arrows", table.schema) as out:
        out.write_table(table, max_chunksize=333)

    frame = pl.DataFrame(table.drop_columns(["uuid"]))
    frame = frame.with_columns(tree=pl.col("category").cast(pl.String).cast(pl.Enum(["oak", "elm", "ash"])))
    frame.write_parquet(folder / "polars.parquet")
    frame.write_ipc(folder / "polars.arrow")
    for version in ("V1", "V2"):
        duckdb.sql(
            f"""COPY (SELECT *, to_json(row) AS document
            FROM '{folder}/none.parquet')
            TO '{folder}/duckdb_{version}.parquet' (PARQUET_VERSION {version})"""
        )
    duckdb.sql(f"COPY (SELECT to_days(range::INTEGER) AS span FROM range(9)) TO '{folder}/interval.parquet'")


def as_parquet(path: Path, scratch: Path) -> Path:
    """Returns the file itself, or the Parquet file that its writer would make of an Arrow file."""
    if path.suffix == ".parquet":
        return path
    if path.stem == "polars":
        pl.read_ipc(path).write_parquet(scratch)
    else:
        reader = pa.ipc.open_stream(path) if path.suffix == ".arrows" else pa.ipc.open_file(path)
        pq.write_table(reader.read_all(), scratch)
    return scratch


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def in_pyarrow(original: Path, copy: Path) -> Iterator[str]:
    want, got = pq.read_table(original), pq.read_table(copy)
    if want.column_names != got.column_names:
        yield f"columns {got.column_names}, want {want.column_names}"
    for name in want.column_names:
        if want[name].type != got[name].type or not decoded(want[name]).equals(decoded(got[name])):
            yield f"{name} differs: {got[name].type}, want {want[name].type}"
        elif name == "size" and want.num_rows > 0 and getattr(want[name].type, "ordered", False):
            orders = [table[name].combine_chunks().dictionary.to_pylist() for table in (got, want)]
            if orders[0] != orders[1]:
                yield f"{name} has the order {orders[0]}, want {orders[1]}"


def in_polars(original: Path, copy: Path) -> Iterator[str]:
    want, got = pl.read_parquet(original), pl.read_parquet(copy)
    # Polars misreads pyarrow's seconds, and reads date64 as a time and bare JSON as bytes.
    for name, dtype in want.drop("time_s", "date64", "document", strict=False).schema.items():
        if not want[name].equals(got[name], check_dtypes=True):
            yield f"{name} differs: {got[name].dtype}, want {dtype}"


def in_duckdb(original: Path, copy: Path) -> Iterator[str]:
    want, got = duckdb.read_parquet(str(original)), duckdb.read_parquet(f"{copy}/*.parquet")
    for name, want_type, got_type in zip(want.columns, want.types, got.types, strict=True):
        if want_type != got_type:
            yield f"{name} is {got_type}, want {want_type}"
    as_text = "COLUMNS(*)::VARCHAR"
    if want.project(as_text).fetchall() != got.project(as_text).fetchall():
        yield "the rows differ"


# Each library, and the originals that it cannot read in full itself.
READERS = {
    in_pyarrow: ("duckdb_V2",),
    in_polars: ("BYTE_STREAM_SPLIT", "DELTA_BYTE_ARRAY", "duckdb_V2", "interval"),
    in_duckdb: ("BYTE_STREAM_SPLIT", "DELTA_BYTE_ARRAY", "int96"),
}


def check(folder: Path, copies: Path) -> None:
    failures = []
    for path in sorted(folder.iterdir()):
        original = as_parquet(path, copies / "expected.parquet")
        for compare, unreadable in READERS.items():
            if not path.name.startswith(unreadable):
                failures += [
                    f"{path.name} {compare.__name__}: {d}" for d in compare(original, copies / path.name)
                ]
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]))
    else:
        check(Path(sys.argv[2]), Path(sys.argv[3]))
