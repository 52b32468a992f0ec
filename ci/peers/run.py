#!/usr/bin/env python3
"""Times merge-bench and its peers on the same tables, and prints the ratios as Markdown.

Each peer first tries all its methods under all its allocator settings. Then all programs
are timed afresh, each peer with its fastest. Every answer must equal merge-bench's.

Exit status: 0 done, 2 bad flags, 3 an answer differs, 4 a program failed.
"""

import argparse
import importlib.util
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NoReturn

from peer import ANSWER, digest
from trial import PEERS, Request, Timing

ROOT = Path(__file__).resolve().parents[2]


def fail(status: int, message: str) -> NoReturn:
    print(f"run.py: {message}", file=sys.stderr)
    sys.exit(status)


def count(text: str) -> int:
    value = float(text)
    if value < 1 or not value.is_integer():
        raise ValueError(text)
    return int(value)


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--type", choices=("cpu", "gpu"), default="cpu")
    add("--peers", help=f"comma-separated, of {', '.join(PEERS)} (default: those of --type that are there)")
    add("--num-workers", type=count, help="default: 2 on the CPU, 1 on a GPU, which they share")
    add("--chunk-size", type=count, help="rows per worker and table (default: 1e7 on the CPU, 1e8 on a GPU)")
    add("--frac-match", type=float, default=0.3)
    add("--keys", default="dense", help="dense, sparse, zipf:S or duplicates:K")
    add("--seed", type=int, default=42)
    add("--device", type=int, default=0, help="the GPU's index")
    add("--iter", type=count, default=7, help="timed iterations of each program (default: 7)")
    add("--bin", type=Path, help="a folder with merge-bench and peer-tables (default: build them)")
    flags = parser.parse_args()
    flags.num_workers = flags.num_workers or {"cpu": 2, "gpu": 1}[flags.type]
    flags.chunk_size = flags.chunk_size or {"cpu": 10**7, "gpu": 10**8}[flags.type]
    return flags


def choose_peers(flags: argparse.Namespace) -> tuple[list[str], list[str]]:
    """Returns the peers to run, and those that are not installed."""
    known = [name for name, peer in PEERS.items() if peer.type == flags.type]
    names = flags.peers.split(",") if flags.peers else known
    if unknown := [name for name in names if name not in known]:
        fail(2, f"--type {flags.type} has no peer {', '.join(unknown)}: use {', '.join(known)}")
    missing = [name for name in names if not importlib.util.find_spec(PEERS[name].module)]
    if missing and (flags.peers or missing == names):
        fail(2, f"install the Python package {' or '.join(PEERS[name].module for name in missing)}")
    if not importlib.util.find_spec("pyarrow"):
        fail(2, "install the Python package pyarrow, which reads merge-bench's answer")
    return [name for name in names if name not in missing], missing


def call(name: str, command: list[Any], environment: dict[str, str] | None = None) -> None:
    """Runs a program, whose output shows only if it fails."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=ROOT,
        env=os.environ | (environment or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode != 0:
        status = done.returncode if done.returncode in (2, 3) else 4
        fail(status, f"{name} ended with status {done.returncode}:\n{done.stdout}")


def programs(flags: argparse.Namespace, scratch: Path) -> Path:
    if flags.bin:
        for name in ("merge-bench", "peer-tables"):
            if not (flags.bin / name).is_file():
                fail(2, f"--bin: no {name} in {flags.bin}")
        return Path(flags.bin.resolve())
    if not shutil.which("go"):
        fail(2, "no Go on PATH: run ci/gpu-test.sh --unpack, and give --bin build/gpu/purego")
    call("go build", ["go", "build", "-o", f"{scratch}/", "./cmd/merge-bench", "./ci/peers/peer-tables"])
    return scratch


def table_flags(flags: argparse.Namespace) -> list[str]:
    names = ("num-workers", "chunk-size", "frac-match", "keys", "seed")
    return [f"--{name}={getattr(flags, name.replace('-', '_'))}" for name in names]


def run_ours(flags: argparse.Namespace, folder: Path, *more: Any) -> dict[str, Any]:
    place = ["--devs", flags.device] if flags.type == "gpu" else []
    timing = ["--type", flags.type, "--iter", flags.iter, "--warmup-iter", 1]
    with tempfile.NamedTemporaryFile(suffix=".json") as result:
        call(
            "merge-bench",
            [folder / "merge-bench", *table_flags(flags), *timing, *place, "--json", result.name, *more],
        )
        run: dict[str, Any] = json.loads(Path(result.name).read_text())["runs"][0]
    return run


def prepare(flags: argparse.Namespace, folder: Path, scratch: Path) -> str:
    """Writes the peers' tables, and returns merge-bench's answer."""
    import pyarrow.parquet

    (scratch / "tables").mkdir()
    call("peer-tables", [folder / "peer-tables", *table_flags(flags), "--dir", scratch / "tables"])
    run_ours(flags, folder, "--output", scratch / "answer")
    answer = pyarrow.parquet.read_table(scratch / "answer")
    return digest([answer[c] for c in ANSWER])


def run_trial(request: Request, allocator: str, answer: str) -> list[Timing]:
    command = [sys.executable, Path(__file__).resolve().with_name("trial.py"), json.dumps(asdict(request))]
    call(request.peer, command, PEERS[request.peer].allocators[allocator])
    timings = [Timing(**fields) for fields in json.loads(Path(request.reply).read_text())]
    for timing in timings:
        name = f"{request.peer} ({timing.method}; {allocator})"
        if wrong := set(timing.answers) - {answer}:
            fail(3, f"{name} gave {wrong.pop()}, and merge-bench {answer}")
        print(f"{name}: {statistics.median_low(timing.ns) / 1e6:,.1f} ms", file=sys.stderr)
    return timings


def tune(request: Request, answer: str) -> tuple[Request, str]:
    """Returns the request for a peer's fastest method, and the allocator setting."""
    tried = [
        (min(timing.ns), timing.method, allocator)
        for allocator in PEERS[request.peer].allocators
        for timing in run_trial(replace(request, iterations=min(request.iterations, 2)), allocator, answer)
    ]
    _, method, allocator = min(tried)
    return replace(request, method=method), allocator


def print_report(run: dict[str, Any], answer: str, peers: dict[str, tuple[Timing, str]]) -> None:
    machine, params = run["machines"][0], run["params"]
    hardware = f"{machine.get('cpu', 'unknown CPU')}, {machine['cores']} cores"
    if run["type"] == "gpu":
        hardware = f"{run['ranks'][0]['device']}; {hardware}"
    print(f"Inner join of {int(params['chunk-size']) * run['workers']:,} rows a side, {params['keys']} keys.")
    print(f"Hardware: {hardware}. Every timed answer agrees with merge-bench's: {answer}.\n")
    print("| program | version | p50 (ms) | min | max | times merge-bench | settings |")
    print("|---|---|--:|--:|--:|--:|---|")

    def line(name: str, version: str, ns: list[int], settings: str) -> None:
        p50 = statistics.median_low(ns)
        times = " | ".join(f"{value / 1e6:,.2f}" for value in (p50, min(ns), max(ns)))
        ratio = p50 / statistics.median_low(run["wall_ns"])
        print(f"| {name} | {version} | {times} | {ratio:.2f} | {settings} |")

    workers = f"{run['workers']} workers over {run['transport']}" if run["workers"] > 1 else "1 worker"
    line("merge-bench", run["versions"]["shufflebench"], run["wall_ns"], workers)
    for name, (timing, allocator) in peers.items():
        line(name, timing.version, timing.ns, f"{timing.method}; {allocator}")
    print(
        f"\n{len(run['wall_ns'])} timed iterations each: `{shlex.join(['ci/peers/run.py', *sys.argv[1:]])}`"
    )


def main() -> None:
    flags = parse_flags()
    names, missing = choose_peers(flags)
    with tempfile.TemporaryDirectory(prefix="peers-") as folder:
        binaries = programs(flags, Path(folder))
        answer = prepare(flags, binaries, Path(folder))
        common = (f"{folder}/tables", flags.num_workers, flags.device, None, flags.iter, f"{folder}/reply")
        best = [tune(Request(name, *common), answer) for name in names]
        # A shared machine's speed drifts, so the timings that count are taken back to back.
        run = run_ours(flags, binaries)
        peers = {r.peer: (run_trial(r, allocator, answer)[0], allocator) for r, allocator in best}
    print_report(run, answer, peers)
    if missing:
        print(f"\nNot installed, so not run: {', '.join(missing)}.")


if __name__ == "__main__":
    main()
