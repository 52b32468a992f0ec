"""What a peer is, and how its answer is compared with merge-bench's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = dict[str, NDArray[np.int64]]

# The columns of an answer, as merge-bench names them.
ANSWER = ("key", "payload_x", "payload_y")


@dataclass(frozen=True)
class Input:
    left: Table  # key and payload_x
    right: Table  # key and payload_y
    workers: int
    device: int  # the GPU's index


@dataclass(frozen=True)
class Method:
    """One way to make a peer join tables that it already holds in its own format."""

    name: str
    # Timed. It returns when all three output columns are in memory.
    join: Callable[[], Any]
    # Not timed. It turns what join returned into the columns of ANSWER.
    columns: Callable[[Any], Sequence[Any]]
    # Not timed. It frees what join made, where dropping the result does not.
    clear: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Peer:
    module: str  # what must be installed
    type: str  # "cpu" or "gpu"
    # Each method is used up before the next is asked for.
    methods: Callable[[Input], Iterator[Method]]
    # Allocator settings to try, by name. They are environment variables, read at start.
    allocators: dict[str, dict[str, str]]


def digest(columns: Sequence[Any]) -> str:
    """Returns the row count and a sum of row hashes, which ignores the order of rows."""
    state = np.full(len(columns[0]), 0x243F6A8885A308D3, np.uint64)
    for column in columns:
        state ^= np.asarray(column).astype(np.int64, casting="safe", copy=False).view(np.uint64)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            state ^= state >> np.uint64(30)
            state *= np.uint64(factor)
        state ^= state >> np.uint64(31)
    return f"{len(state):,} rows, checksum {int(state.sum()):016x}"
