"""Arrow columns of any flat type as PyTorch tensors, for torch_engine.py."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from protocol import PIECE_ROWS, Refusal

# The types of varying length, and what each comes back as.
TEXT = {
    pa.string(): pa.large_string(),
    pa.large_string(): pa.large_string(),
    pa.binary(): pa.large_binary(),
    pa.large_binary(): pa.large_binary(),
}
# The types that have less than a byte for each value.
NARROW = (pa.bool_(), pa.null())
WORDS = {8: torch.int64, 4: torch.int32, 2: torch.int16, 1: torch.int8}
# A text is held as its length in this many bytes, then its own bytes, then zeros.
LENGTH_BYTES = 4


@dataclass(frozen=True)
class Column:
    type: pa.DataType
    # Each value's bytes, as a row of integers. Those of a null mean nothing.
    words: Tensor
    # False for a null. None if there is no null.
    valid: Tensor | None

    def __len__(self) -> int:
        return len(self.words)

    def mask(self) -> Tensor:
        return self.words.new_ones(len(self), dtype=torch.bool) if self.valid is None else self.valid

    def take(self, rows: Tensor, present: Tensor | None = None) -> "Column":
        """Returns the given rows, with a null wherever present is false."""
        if len(self) == 0:
            return Column(self.type, self.words.new_zeros(len(rows), self.words.shape[1]), present)
        valid = present
        if self.valid is not None:
            valid = self.valid[rows] if present is None else self.valid[rows] & present
        return Column(self.type, self.words[rows], valid)

    def concat(self, other: "Column") -> "Column":
        width = max(self.words.shape[1], other.words.shape[1])
        words = self.words.new_zeros(len(self) + len(other), width)
        words[: len(self), : self.words.shape[1]] = self.words
        words[len(self) :, : other.words.shape[1]] = other.words
        no_null = self.valid is None and other.valid is None
        return Column(self.type, words, None if no_null else torch.cat([self.mask(), other.mask()]))

    def to_arrow(self, rows: slice) -> pa.Array:
        raw = self.words[rows].cpu().numpy().view(np.uint8)
        valid = None
        if self.valid is not None:
            valid = pa.py_buffer(np.packbits(self.valid[rows].cpu().numpy(), bitorder="little"))
        if self.type not in TEXT:
            kind = pa.int8() if self.type in NARROW else self.type
            array = pa.Array.from_buffers(kind, len(raw), [valid, pa.py_buffer(raw.ravel())])
            return array.cast(pa.bool_()) if self.type in NARROW else array
        lengths, text = raw.view(np.uint32)[:, 0], raw[:, LENGTH_BYTES:]
        offsets = np.concatenate([[0], lengths.cumsum(dtype=np.int64)])
        data = text[np.arange(text.shape[1]) < lengths[:, None]]
        buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(data)]
        return pa.Array.from_buffers(TEXT[self.type], len(raw), buffers)


def from_arrow(column: pa.ChunkedArray, device: str) -> Column:
    kind = column.type
    if kind in NARROW:
        column = column.cast(pa.int8())
    if kind in TEXT:
        column = column.cast(pa.large_binary())
        longest = pc.max(pc.binary_length(column)).as_py() or 0
        width = (LENGTH_BYTES + longest + 7) // 8 * 8
        if len(column) * width > max(8 * column.nbytes, 1 << 30):
            raise Refusal(
                f"it pads text to the longest value, {longest:,} bytes, which would take "
                f"{len(column) * width / 2**30:.1f} GiB; leave that {kind} column out with --columns"
            )
    else:
        width = column.type.byte_width

    words = torch.zeros(len(column), width, dtype=torch.uint8)
    valid = torch.empty(len(column), dtype=torch.bool)
    for first in range(0, len(column), PIECE_ROWS):
        array = pa.concat_arrays(column.slice(first, PIECE_ROWS).chunks)
        raw = words.numpy()[first : first + PIECE_ROWS]
        valid.numpy()[first : first + PIECE_ROWS] = array.is_valid().to_numpy(zero_copy_only=False)
        if kind in TEXT:
            array = array.fill_null(b"")  # A null may have bytes.
            lengths, text = pc.binary_length(array).to_numpy(), raw[:, LENGTH_BYTES:]
            raw.view(np.uint32)[:, 0] = lengths
            data = np.frombuffer(array.buffers()[2], np.uint8, lengths.sum())
            text[np.arange(text.shape[1]) < lengths[:, None]] = data
        else:
            raw[:] = np.frombuffer(array.buffers()[1], np.uint8, raw.size).reshape(raw.shape)
    word = next(dtype for size, dtype in WORDS.items() if width % size == 0)
    return Column(kind, words.view(word).to(device), valid.to(device) if column.null_count else None)
