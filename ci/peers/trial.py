"""Times one peer in a process of its own. run.py starts it, with a Request as JSON."""

import importlib
import json
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

import cpu
import gpu
from answer import digest
from peer import Input, Method

PEERS = cpu.PEERS | gpu.PEERS


@dataclass(frozen=True)
class Request:
    peer: str
    tables: str  # the folder that peer-tables filled
    workers: int
    device: int
    method: str | None  # None tries every method, and checks only the last answer of each
    iterations: int
    reply: str  # the file for the list of Timing


@dataclass(frozen=True)
class Timing:
    method: str
    version: str
    ns: list[int]
    answers: list[str]  # the digest of each iteration that was checked


def measure(method: Method, request: Request, version: str) -> Timing:
    timing = Timing(method.name, version, [], [])
    for iteration in range(-1, request.iterations):  # the first is a warm-up
        started = time.perf_counter_ns()
        result = method.join()
        elapsed = time.perf_counter_ns() - started
        if iteration >= 0:
            timing.ns.append(elapsed)
            if request.method or iteration == request.iterations - 1:
                timing.answers.append(digest(method.pieces(result)))
        del result
        method.clear()
    return timing


def read(folder: Path) -> Any:
    return pa.concat_tables(
        pa.ipc.open_file(pa.OSFile(str(path))).read_all() for path in sorted(folder.iterdir())
    )


def load(request: Request) -> Input:
    folder = Path(request.tables)
    join = json.loads((folder / "join.json").read_text())
    tables = {side: read(folder / side) for side in ("left", "right")}
    clashing = (set(tables["left"].schema.names) & set(tables["right"].schema.names)) - {join["left_on"]}
    for side, suffix in (("left", "_x"), ("right", "_y")):
        tables[side] = tables[side].rename_columns({name: name + suffix for name in clashing})
    return Input(tables, workers=request.workers, device=request.device, **join)


def main() -> None:
    request = Request(**json.loads(sys.argv[1]))
    peer = PEERS[request.peer]
    timings = [
        measure(method, request, str(importlib.import_module(peer.module).__version__))
        for method in peer.methods(load(request))
        if request.method in (None, method.name)
    ]
    Path(request.reply).write_text(json.dumps([asdict(timing) for timing in timings]))


if __name__ == "__main__":
    main()
