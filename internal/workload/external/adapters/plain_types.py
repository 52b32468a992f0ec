"""Types in which DuckDB and Polars hold every value exactly, and the way back from them."""

import pyarrow as pa

from protocol import Refusal


def held_as(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_temporal(kind):  # They lack some units and time zones, and would round.
        return pa.int32() if kind.bit_width == 32 else pa.int64()
    if pa.types.is_decimal(kind):
        if not 0 <= kind.scale <= kind.precision <= 38:
            raise Refusal(f"it cannot hold a column of type {kind}; leave the column out with --columns")
        return pa.decimal128(kind.precision, kind.scale)
    return {pa.float16(): pa.float32(), pa.null(): pa.int8()}.get(kind, kind)


def plain(parts: list[pa.Table]) -> pa.Table:
    """Returns the parts as one table of such types."""
    return pa.concat_tables(parts).cast(pa.schema((f.name, held_as(f.type)) for f in parts[0].schema))


def restored(piece: pa.Table, inputs: list[pa.Field]) -> pa.Table:
    """Gives the dates and times in a piece of the result their own types again."""
    temporal = {f.name: f.type for f in inputs if pa.types.is_temporal(f.type)}
    return piece.cast(pa.schema((f.name, temporal.get(f.name, f.type)) for f in piece.schema))
