"""Times one peer in a process of its own. run.py starts it, with a Request as JSON."""

import importlib
import json
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

import cpu
import gpu
from peer import Input, Method, Table, digest

PEERS = cpu.PEERS | gpu.PEERS


@dataclass(frozen=True)
class Request:
    peer: str
    tables: str  # the folder that peer-tables filled
    workers: int
    device: int
    method: str | None  # None is every method
    iterations: int
    reply: str  # the file for the list of Timing


@dataclass(frozen=True)
class Timing:
    method: str
    version: str
    ns: list[int]
    answers: list[str]  # the digest of each timed iteration


def measure(method: Method, iterations: int, version: str) -> Timing:
    timing = Timing(method.name, version, [], [])
    for iteration in range(-1, iterations):  # the first is a warm-up
        started = time.perf_counter_ns()
        result = method.join()
        elapsed = time.perf_counter_ns() - started
        if iteration >= 0:
            timing.ns.append(elapsed)
            timing.answers.append(digest(method.columns(result)))
        del result
        method.clear()
    return timing


def load(folder: Path, side: str, payload: str) -> Table:
    return {
        "key": np.fromfile(folder / f"{side}_key", np.int64),
        payload: np.fromfile(folder / f"{side}_payload", np.int64),
    }


def main() -> None:
    request = Request(**json.loads(sys.argv[1]))
    peer, folder = PEERS[request.peer], Path(request.tables)
    left, right = load(folder, "left", "payload_x"), load(folder, "right", "payload_y")
    timings = [
        measure(method, request.iterations, str(importlib.import_module(peer.module).__version__))
        for method in peer.methods(Input(left, right, request.workers, request.device))
        if request.method in (None, method.name)
    ]
    Path(request.reply).write_text(json.dumps([asdict(timing) for timing in timings]))


if __name__ == "__main__":
    main()
