"""Reduces a join's answer to a line of text that can be compared with another program's.

Programs differ in the order of rows and columns, and in how wide they store a type. So a
row is hashed by value, with its columns in the order of their names, and the hashes are summed.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Words = NDArray[np.uint64]

# The rows that are hashed at a time, so that numpy's temporaries stay in cache.
BATCH_ROWS = 1 << 15
NULL = np.uint64(0x243F6A8885A308D3)
# LOW_BYTES[n] keeps the first n bytes of a word.
LOW_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)


def mix(state: Words, words: Words) -> None:
    """Takes a word into each row's state."""
    state ^= words
    for _ in range(2):
        state *= np.uint64(0xD6E8FEB86659FD93)
        state ^= state >> np.uint64(32)


def text_words(column: Any) -> Words:
    """Hashes each string's length, and then its bytes eight at a time."""
    column = column.cast(pa.large_string())
    offsets = np.frombuffer(column.buffers()[1], np.int64, len(column) + 1, 8 * column.offset)
    text = np.frombuffer(column.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    padded = np.concatenate([text, np.zeros(8, np.uint8)])
    word_at: Words = np.ndarray(len(text) + 1, np.uint64, padded, strides=(1,))
    starts, lengths = offsets[:-1] - offsets[0], np.diff(offsets)
    state = lengths.astype(np.uint64) * NULL
    for at in range(0, int(lengths.max()), 8):
        rows = np.flatnonzero(lengths > at) if lengths.min() <= at else slice(None)
        part = state[rows]
        mix(part, word_at[starts[rows] + at] & LOW_BYTES[np.minimum(lengths[rows] - at, 8)])
        state[rows] = part
    return state


def value_words(column: Any) -> Words:
    """Returns a word for each value. What lies under a null is undefined."""
    kind = column.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return text_words(column)
    if pa.types.is_decimal(kind):
        column = column.cast(pa.decimal128(kind.precision, kind.scale))
        halves = np.frombuffer(column.buffers()[1], np.uint64, 2 * len(column), 16 * column.offset)
        low, high = halves[::2], halves[1::2]
        return np.asarray(low + high * NULL + np.uint64(kind.scale << 56))
    if pa.types.is_date(kind):
        column = column.cast(pa.date32()).cast(pa.int32())
    column = column.cast(pa.float64() if pa.types.is_floating(kind) else pa.int64())
    return np.frombuffer(column.buffers()[1], np.uint64, len(column), 8 * column.offset)


def batch_sum(batch: Any) -> int:
    state = np.full(len(batch), NULL)
    for name in sorted(batch.schema.names):
        column = batch[name]
        words = value_words(column)
        if column.null_count:
            words = np.where(column.is_null().to_numpy(zero_copy_only=False), NULL, words)
        mix(state, words)
    return int(state.sum())


def digest(pieces: Iterable[Any]) -> str:
    """Returns the row count and checksum of an answer, given as Arrow tables or record batches."""
    rows = total = 0
    for piece in pieces:
        for batch in pa.table(piece).to_batches(BATCH_ROWS):
            if len(batch):
                rows, total = rows + len(batch), total + batch_sum(batch)
    return f"{rows:,} rows, checksum {total % 2**64:016x}"
