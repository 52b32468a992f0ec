"""What pandas, cuDF and Dask have in common: a merge with SQL's meaning, and types that survive it."""

from abc import abstractmethod
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from protocol import Engine, Job, Refusal

INTEGERS = {16: pa.int16(), 32: pa.int32(), 64: pa.int64()}
STRINGS = (pa.string(), pa.large_string())


def carrier(original: pa.DataType, is_key: bool) -> pa.DataType:
    """Returns the type in which a column goes through the merge without loss.

    pandas takes NaN and the least timestamp for null, so floats and times go as the integers
    of the same bits. Float keys cannot, because -0.0 must match 0.0. Short decimals go as
    integers too, since pandas has no fast type for them.
    """
    if pa.types.is_floating(original) and is_key:
        return pa.float32() if original == pa.float16() else original
    if pa.types.is_floating(original) or pa.types.is_temporal(original):
        return INTEGERS[original.bit_width]
    if pa.types.is_decimal(original) and original.bit_width == 128 and original.precision <= 18:
        return pa.int64()
    return pa.int8() if pa.types.is_null(original) else original


def retype(column: pa.ChunkedArray, target: pa.DataType) -> pa.ChunkedArray:
    """Converts a column to its carrier or back."""
    source = column.type
    if source == target or pa.types.is_null(target):
        return column
    if pa.types.is_decimal(source) and target == pa.int64():
        return view(column, pa.decimal128(38)).cast(target)
    if pa.types.is_decimal(target) and not pa.types.is_decimal(source):
        digits = pa.decimal128(38) if source == pa.int64() else pa.binary(target.byte_width)
        return view(column.cast(digits), target)
    if pa.types.is_temporal(source) or pa.types.is_temporal(target):
        return view(column, target)
    if pa.types.is_floating(source) != pa.types.is_floating(target):
        return view(column, target)
    return column.cast(target)


def view(column: pa.ChunkedArray, target: pa.DataType) -> pa.ChunkedArray:
    return pa.chunked_array([chunk.view(target) for chunk in column.chunks], target)


def columns_with_nulls(parts: list[pa.Table]) -> set[str]:
    return {name for part in parts for name in part.column_names if part[name].null_count}


def refuse_special_floats(parts: list[pa.Table], keys: list[str], because: str) -> None:
    for column in (part[key] for part in parts for key in keys):
        if pa.types.is_floating(column.type):
            values = column.cast(pa.float64())
            minus_zero = pc.equal(view(values, pa.int64()), -(1 << 63))
            if pc.any(pc.or_(pc.is_nan(values), minus_zero)).as_py():
                raise Refusal(f"a {column.type} key holds NaN or -0.0, and {because}; join on other columns")


class FrameEngine(Engine):
    """An engine with the API of pandas, whose merge matches a null key with a null key."""

    job: Job

    @abstractmethod
    def concat(self, frames: list[Any]) -> Any:
        """Stacks frames, with nulls for the columns that one lacks."""

    @abstractmethod
    def filter(self, left: Any, right: Any) -> Any:
        """Does the semi or anti join."""

    def merge(self, left: Any, right: Any, how: str) -> Any:
        return left.merge(right, how=how, left_on=self.job.left_on, right_on=self.job.right_on)

    def survey(self, left: list[pa.Table], right: list[pa.Table]) -> None:
        """Notes the columns' types and, from Arrow's null counts, where there are nulls."""
        job = self.job
        self.types = {field.name: field.type for field in [*left[0].schema, *right[0].schema]}
        self.left_names = left[0].column_names
        self.right_keys = list(dict.fromkeys(job.right_on))
        left_nulls, right_nulls = columns_with_nulls(left), columns_with_nulls(right)
        self.left_null_keys = sorted(left_nulls.intersection(job.left_on))
        self.right_null_keys = sorted(right_nulls.intersection(job.right_on))

        # The columns that have nulls or may gain some in the join.
        self.nullable = left_nulls | right_nulls
        if job.how in ("right", "outer"):
            self.nullable |= set(left[0].column_names) - set(job.shared_keys)
        if job.how in ("left", "outer"):
            self.nullable |= set(right[0].column_names) - set(job.shared_keys)
        # Keys that are compared must be of one dtype, and a key may be in several pairs.
        pairs = [set(pair) for pair in zip(job.left_on, job.right_on, strict=True)]
        for pair in pairs * len(pairs):
            if pair & self.nullable:
                self.nullable |= pair

    def carry(self, table: pa.Table) -> pa.Table:
        keys = self.job.left_on + self.job.right_on
        names = table.column_names
        return pa.table(
            {name: retype(table[name], carrier(table[name].type, name in keys)) for name in names}
        )

    def restore(self, table: pa.Table) -> pa.Table:
        return pa.table({name: retype(table[name], self.types[name]) for name in sorted(table.column_names)})

    def sql_join(self, left: Any, right: Any) -> Any:
        """Keeps null keys from matching. It is enough that one side has none when they are merged."""
        how = self.job.how
        unmatched = None
        if not self.job.nulls_equal:
            if self.left_null_keys and how in ("inner", "right", "semi"):
                left = left.dropna(subset=self.left_null_keys)
            if self.right_null_keys and how in ("inner", "left", "semi", "anti"):
                right = right.dropna(subset=self.right_null_keys)
            if self.left_null_keys and self.right_null_keys and how == "outer":
                has_null = right[self.right_null_keys].isna().any(axis=1)
                right, unmatched = right[~has_null], right[has_null]
        if how in ("semi", "anti"):
            return self.filter(left, right)
        merged = self.merge(left, right, how)
        return merged if unmatched is None else self.concat([merged, unmatched])

    def without_partner(self, left: Any, right_keys: Any) -> Any:
        merged = self.merge(left, right_keys.assign(partner=1.0), "left")
        return merged[merged["partner"].isna()][self.left_names]
