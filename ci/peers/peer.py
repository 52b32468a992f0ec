"""What a peer is, and what it is given."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Order:
    """One of the two ways round to write a join."""

    names: tuple[str, str]  # "left" and "right", the first table's first
    keys: tuple[str, str]
    how: Literal["inner", "left", "right"]


@dataclass(frozen=True)
class Input:
    # Arrow tables, "left" and "right". Their columns have the names that they have in the answer.
    # A peer that copies one may remove it, to free its memory.
    tables: dict[str, Any]
    left_on: str
    right_on: str
    how: Literal["inner", "left"]
    workers: int  # for a peer that has several processes
    device: int  # the GPU's index

    @property
    def one_key(self) -> bool:
        """Says that the keys have one name, and so make one column of the answer."""
        return self.left_on == self.right_on

    def orders(self) -> list[Order]:
        return [
            Order(("left", "right"), (self.left_on, self.right_on), self.how),
            Order(
                ("right", "left"), (self.right_on, self.left_on), "right" if self.how == "left" else "inner"
            ),
        ]


@dataclass(frozen=True)
class Method:
    """One way to make a peer join tables that it already holds in its own format."""

    name: str
    # Timed. It returns when every output column is in memory.
    join: Callable[[], Any]
    # Not timed. It turns what join returned into Arrow tables or record batches.
    pieces: Callable[[Any], Iterable[Any]]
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
    # It takes only generated tables of an int64 key and an int64 payload.
    integers_only: bool = False
