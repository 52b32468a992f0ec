"""The engine's side of merge-bench's protocol, which docs/reference/engines.md describes."""

import json
import platform
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any, Literal, TextIO

import pyarrow as pa

VERSION = 1

# The rows of a result to convert to Arrow at a time, so that it is not held twice.
PIECE_ROWS = 1 << 20


class Refusal(Exception):
    """The engine cannot do what was asked. The text names the cause and the cure, in one line."""


@dataclass(frozen=True)
class Job:
    how: Literal["inner", "left", "right", "outer", "semi", "anti"]
    # The keys, pair by pair. A pair of one name makes one column of the result. No other
    # name is in both tables, and both keys of a pair have one type.
    left_on: list[str]
    right_on: list[str]
    nulls_equal: bool
    type: Literal["cpu", "gpu"]
    workers: int
    cpus: int
    # For each of the engine's processes; 0 leaves it to the engine.
    threads: int
    scheduler_address: str
    options: dict[str, str]

    @property
    def shared_keys(self) -> list[str]:
        return [key for key in dict.fromkeys(self.left_on) if key in self.right_on]

    def choose(self, **choices: tuple[str, ...]) -> dict[str, str]:
        """Returns the value of each of the engine's options. The first choice is the default."""
        for name, value in self.options.items():
            if value not in choices.get(name, ()):
                known = ", ".join(f"{key}={'|'.join(values)}" for key, values in choices.items())
                raise Refusal(f"it has no --engine-option {name}={value}; it has {known or 'none'}")
        return {name: self.options.get(name, values[0]) for name, values in choices.items()}


class Engine(ABC):
    """An adapter. Its constructor takes the Job, and refuses what the engine cannot do."""

    # The versions of the engine's packages, by name, and what it runs with.
    versions: dict[str, str]
    settings: dict[str, object]

    @abstractmethod
    def load(self, left: list[pa.Table], right: list[pa.Table]) -> None:
        """Takes each table's parts into the engine's own memory. It does none of the join's work."""

    @abstractmethod
    def join(self) -> Any:
        """Is timed. It returns when every column of the result is in memory."""

    @abstractmethod
    def pieces(self, result: Any) -> Iterable[pa.Table]:
        """Yields the result as at least one Arrow table, all of one schema."""

    def forget(self) -> None:  # noqa: B027
        """Frees what is left of a result that has been dropped, so that the next join does all again."""

    def close(self) -> None:  # noqa: B027
        """Ends what the engine has started."""


def read(paths: list[str]) -> list[pa.Table]:
    """Copies the files into memory. A mapped file would be paged in during the first join."""
    return [pa.ipc.open_file(pa.OSFile(path)).read_all() for path in paths]


def write(pieces: Iterator[pa.Table], path: str) -> None:
    first = next(pieces)
    with pa.ipc.new_stream(path, first.schema) as stream:
        stream.write(first)
        del first
        for piece in pieces:
            stream.write(piece)


def serve(name: str, start: Callable[[Job], Engine], requests: Iterable[str], replies: TextIO) -> None:
    """Answers requests until they end."""
    engine = result = None
    try:
        for request in map(json.loads, requests):
            reply: dict[str, object] = {"done": request["do"]}
            if engine is None:
                engine = start(Job(**{field.name: request[field.name] for field in fields(Job)}))
                versions = engine.versions | {"python": platform.python_version()}
                reply |= {"protocol": VERSION, "name": name, "versions": versions}
            elif request["do"] == "load":
                engine.load(read(request["left"]), read(request["right"]))
                pa.default_memory_pool().release_unused()
                reply["settings"] = {key: str(value) for key, value in engine.settings.items()}
            elif request["do"] == "join":
                began = time.perf_counter_ns()
                result = engine.join()
                reply["ns"] = time.perf_counter_ns() - began
            elif request["do"] == "write":
                write(iter(engine.pieces(result)), request["path"])
                result = None
                engine.forget()
            print(json.dumps(reply), file=replies, flush=True)
    finally:
        if engine is not None:
            engine.close()
