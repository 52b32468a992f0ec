"""Writes samples/, the small files that let the tests do without Python.

The values follow rules that the Go tests repeat. Run it again only to add a file.
"""

import datetime
import decimal
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

FOLDER = Path(__file__).parent / "samples"
ROWS = 300  # more than two blocks of deltas


def encodings() -> None:
    """Every seventh row is null. Pages hold 140 rows, so that a worker's share starts inside one."""

    def column(kind: pa.DataType, rule: Any) -> pa.Array:
        return pa.array([None if i % 7 == 3 else rule(i) for i in range(ROWS)], kind)

    table = pa.table(
        {
            "int32": column(pa.int32(), lambda i: (i * i * 7919) % 100003 - 50000),
            "int64": column(pa.int64(), lambda i: [-(2**63), 2**63 - 1, i][i % 3]),
            "double": column(pa.float64(), lambda i: i / 4),
            "bool": column(pa.bool_(), lambda i: i % 5 < 2),
            "text": column(pa.string(), lambda i: f"shared prefix {i // 10}" + "x" * (i % 4)),
            "decimal": column(pa.decimal128(20, 0), lambda i: decimal.Decimal(i - 150)),
        }
    )
    pages: dict[str, Any] = {
        "data_page_size": 1,
        "write_batch_size": 140,
        "compression": "none",
        "write_statistics": False,
    }
    for encoding, names in {
        "PLAIN": table.column_names,
        "RLE": ["bool"],
        "DELTA_BINARY_PACKED": ["int32", "int64"],
        "DELTA_LENGTH_BYTE_ARRAY": ["text"],
        "DELTA_BYTE_ARRAY": ["text", "decimal"],
        "BYTE_STREAM_SPLIT": ["int32", "double", "decimal"],
    }.items():
        path = FOLDER / f"rule_{encoding.lower()}.parquet"
        pq.write_table(table.select(names), path, use_dictionary=False, column_encoding=encoding, **pages)
    pq.write_table(table, FOLDER / "rule_dictionary.parquet", data_page_version="2.0", **pages)

    text = table["text"].combine_chunks()
    for name, values, options in (
        ("lz4", text, {"compression": "lz4"}),
        ("views", text.cast(pa.string_view()), {"compression": "zstd"}),
        ("deltas", text.dictionary_encode(), {"emit_dictionary_deltas": True, "compression": "zstd"}),
        ("replaced", text.dictionary_encode(), {"compression": "zstd"}),
        ("before_0.15", text, {"use_legacy_format": True, "metadata_version": pa.ipc.MetadataVersion.V4}),
    ):
        whole = table.set_column(4, "text", values)
        path = FOLDER / f"rule_{name}.bin"
        with pa.ipc.new_stream(path, whole.schema, options=pa.ipc.IpcWriteOptions(**options)) as out:
            for start in range(0, ROWS, 110):
                batch = whole.slice(start, 110)
                if name in ("deltas", "replaced"):
                    first = 0 if name == "deltas" else start
                    seen = text.slice(first, start + 110 - first).dictionary_encode()
                    batch = batch.set_column(4, "text", seen.slice(start - first))
                out.write_table(batch)


def int96() -> None:
    def write(name: str, values: pa.Array, store_schema: bool = False) -> None:
        table = pa.table({"k": values})
        pq.write_table(table, FOLDER / name, use_deprecated_int96_timestamps=True, store_schema=store_schema)

    far = [
        datetime.datetime(1, 1, 1),
        datetime.datetime(1969, 12, 31, 23, 59, 59, 999999),
        None,
        datetime.datetime(9999, 12, 31, 23, 59, 59, 999999),
    ]
    write("int96_far.parquet", pa.array(far, pa.timestamp("us")))
    write("int96_far_zoned.parquet", pa.array(far, pa.timestamp("us", "Asia/Tokyo")), store_schema=True)
    write("int96_near.parquet", pa.array([-1], pa.timestamp("us")))
    write("int96_nanoseconds.parquet", pa.array([-1, 10**18 + 1], pa.timestamp("ns")))


def newer_types() -> None:
    frame = pl.DataFrame(
        {
            "small": pl.Series([1, -2, None], dtype=pl.Int128),
            "large": pl.Series([-(2**127), 2**127 - 1, None], dtype=pl.Int128),
            "unsigned": pl.Series([2**128 - 1, 5, None], dtype=pl.UInt128),
            "took": pl.Series([1, 2, 3], dtype=pl.Duration("ms")),
        }
    )
    frame.write_parquet(FOLDER / "int128.parquet")
    frame.write_ipc(FOLDER / "int128.arrow")
    codes, offsets = pa.array([0, 1], pa.int8()), pa.array([0, 0], pa.int32())
    nested = pa.table(
        {
            "list": pa.array([["a long string, not inline"], None], pa.list_(pa.string_view())),
            "struct": pa.array([{"a": 1, "b": "x"}, None]),
            "map": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
            "dense": pa.UnionArray.from_dense(codes, offsets, [pa.array([1]), pa.array(["x"])]),
            "sparse": pa.UnionArray.from_sparse(codes, [pa.array([1, 2]), pa.array(["x", "y"])]),
            "runs": pa.RunEndEncodedArray.from_arrays([2], ["x"]),
            "list_view": pa.array([[1], [2]], pa.list_view(pa.int8())),
            "pairs": pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)),
            "span": pa.array([(1, 2, 3), None], pa.month_day_nano_interval()),
            "nothing": pa.nulls(2),
            "k": pa.array(["another long string, not inline", "short"], pa.string_view()),
        }
    )
    with pa.ipc.new_file(FOLDER / "nested.arrow", nested.schema) as out:
        out.write_table(nested)


def indexes() -> None:
    frame = pd.DataFrame({"a": [1, 2, 3]}, index=pd.RangeIndex(10, 4, -2, name="k"))
    frame.to_parquet(FOLDER / "index_range.parquet", row_group_size=2)
    frame.to_parquet(FOLDER / "index_stored.parquet", index=True)
    table = pa.Table.from_pandas(frame)
    pq.write_table(table.slice(1), FOLDER / "index_lost.parquet")
    pd.DataFrame({"a": [4]}, index=[9]).to_parquet(FOLDER / "index_unnamed.parquet", index=True)


def large_values() -> None:
    """100,000 rows that point at one value of 1 MiB."""
    values = pa.DictionaryArray.from_arrays(pa.array([0] * 100_000, pa.int32()), ["x" * 2**20])
    table = pa.table({"k": [1] * 100_000, "text": values})
    options: dict[str, Any] = {"compression": "zstd", "write_statistics": False, "store_schema": False}
    pq.write_table(table, FOLDER / "100_gigabytes.parquet", dictionary_pagesize_limit=2**24, **options)
    packed = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(FOLDER / "100_gigabytes.arrow", table.schema, options=packed) as out:
        out.write_table(table)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    encodings()
    int96()
    newer_types()
    indexes()
    large_values()
