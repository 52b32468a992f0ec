#!/usr/bin/env python3
"""Times merge-bench and its peers on the same tables, and prints the ratios as Markdown.

merge-bench first tries its worker layouts, and each peer all its methods under all its allocator
settings. Then all are timed afresh, each with its fastest. Every answer must equal merge-bench's.

Exit status: 0 done, 2 bad flags, 3 an answer differs, 4 a program failed.
"""

import argparse
import importlib.util
import json
import statistics
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

from cpu import CPUS
from ours import Case, MergeBench
from programs import call, fail, find_or_build, note
from table import Comparison, print_table
from trial import PEERS, Request, Timing

DATASETS = [*(f"dbbench-q{n}" for n in range(1, 6)), "orders-lineitem"]
# The most timed iterations that a program gets for each of its settings.
TUNING_ITERATIONS = 2


def count(text: str) -> int:
    value = float(text)
    if value < 1 or not value.is_integer():
        raise ValueError(text)
    return int(value)


def counts(text: str) -> list[int]:
    return [count(item) for item in text.split(",")]


def datasets(text: str) -> list[str]:
    names = DATASETS if text == "all" else text.split(",")
    if not set(names) <= set(DATASETS):
        raise argparse.ArgumentTypeError(f"want all, or some of {', '.join(DATASETS)}")
    return names


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--type", choices=("cpu", "gpu"), default="cpu")
    add("--peers", help=f"comma-separated, of {', '.join(PEERS)} (default: those of --type that are there)")
    add("--num-workers", type=counts, help="layouts to try (default: 1, and on the CPU also one a core)")
    add("--dataset", type=datasets, default=[], help="comma-separated names, or all")
    size = parser.add_mutually_exclusive_group().add_argument
    size("--chunk-size", type=count, help="--rows for each worker of one layout (default: 2 on the CPU)")
    size(
        "--rows",
        type=count,
        help="of each generated table, over all workers (default: 2e7 on the CPU, 1e8 on a GPU),\n"
        "and of a dataset's large one (default: 1e7)",
    )
    add("--left-rows", type=counts, help="comma-separated sizes of the generated left table")
    add("--right-rows", type=counts, help="the same for the right one; every pair is run")
    add("--frac-match", type=float, help="of generated tables (default: 0.3)")
    add("--keys", help="of generated tables: dense (default), sparse, string, zipf:S or duplicates:K")
    add("--seed", type=int, default=42)
    add("--device", type=int, default=0, help="the GPU's index")
    add("--iter", type=count, default=7, help="timed iterations of each program (default: 7)")
    add("--bin", type=Path, help="a folder with merge-bench and peer-tables (default: build them)")
    flags = parser.parse_args()
    if flags.chunk_size:
        flags.num_workers = flags.num_workers or [{"cpu": 2, "gpu": 1}[flags.type]]
        if len(flags.num_workers) > 1:
            parser.error("--chunk-size needs one number of workers; to try several, give --rows")
        flags.rows = flags.chunk_size * flags.num_workers[0]
    return flags


def choose_cases(flags: argparse.Namespace) -> list[Case]:
    """Returns the datasets, and generated tables if there is none or a flag shapes them."""
    seed, rows = f"--seed={flags.seed}", flags.rows or 10**7
    cases = [
        Case(f"{name}, {rows:,} rows", {"chunk-size": rows}, [f"--dataset={name}", seed], False)
        for name in flags.dataset
    ]
    if cases and not (flags.left_rows or flags.right_rows or flags.keys or flags.frac_match is not None):
        return cases
    rows = flags.rows or {"cpu": 2 * 10**7, "gpu": 10**8}[flags.type]
    keys, match = (flags.keys or "dense").lower(), 0.3 if flags.frac_match is None else flags.frac_match
    return cases + [
        Case(
            f"{left:,} x {right:,} rows, {keys} keys, {100 * match:g}% match",
            {"left-chunk-size": left, "right-chunk-size": right},
            [f"--keys={keys}", f"--frac-match={match}", seed],
            keys != "string",
        )
        for left in flags.left_rows or [rows]
        for right in flags.right_rows or [rows]
    ]


def choose_peers(flags: argparse.Namespace) -> tuple[list[str], list[str]]:
    """Returns the peers to run, and those that are not installed."""
    known = [name for name, peer in PEERS.items() if peer.type == flags.type]
    names = flags.peers.split(",") if flags.peers else known
    if unknown := [name for name in names if name not in known]:
        fail(2, f"--type {flags.type} has no peer {', '.join(unknown)}: use {', '.join(known)}")
    missing = [name for name in names if not importlib.util.find_spec(PEERS[name].module)]
    if missing and (flags.peers or missing == names):
        fail(2, f"install the Python package {' or '.join(PEERS[name].module for name in missing)}")
    return [name for name in names if name not in missing], missing


def run_trial(request: Request, allocator: str, answer: str) -> list[Timing]:
    command = [sys.executable, Path(__file__).resolve().with_name("trial.py"), json.dumps(asdict(request))]
    call(request.peer, command, PEERS[request.peer].allocators[allocator])
    timings = [Timing(**fields) for fields in json.loads(Path(request.reply).read_text())]
    for timing in timings:
        name = f"{request.peer} ({timing.method}; {allocator})"
        if wrong := set(timing.answers) - {answer}:
            fail(3, f"{name} gave {wrong.pop()}, and merge-bench {answer}")
        note(f"{name}: {statistics.median_low(timing.ns) / 1e6:,.1f} ms")
    return timings


def tune(request: Request, answer: str) -> tuple[Request, str]:
    """Returns the request for a peer's fastest method, and the allocator setting."""
    brief = replace(request, iterations=min(request.iterations, TUNING_ITERATIONS))
    tried = [
        (min(timing.ns), timing.method, allocator)
        for allocator in PEERS[request.peer].allocators
        for timing in run_trial(brief, allocator, answer)
    ]
    _, method, allocator = min(tried)
    return replace(request, method=method), allocator


def compare(
    case: Case, layouts: list[int], ours: MergeBench, names: list[str], flags: argparse.Namespace
) -> Comparison:
    note(f"== {case.name}")
    # Generated tables depend on the number of workers, so that is settled first.
    workers = ours.tune(case, layouts, min(flags.iter, TUNING_ITERATIONS))
    answer = ours.answer(case, workers)
    with tempfile.TemporaryDirectory(prefix="peers-") as folder:
        ours.write_tables(case, workers, Path(folder))
        common = (folder, max(layouts), flags.device, None, flags.iter, f"{folder}/reply")
        able = [name for name in names if case.integers_only or not PEERS[name].integers_only]
        best = [tune(Request(name, *common), answer) for name in able]
        # A shared machine's speed drifts, so the timings that count are taken back to back.
        run = ours.run(case, workers, flags.iter)
        peers = {r.peer: (run_trial(r, allocator, answer)[0], allocator) for r, allocator in best}
    return Comparison(case, answer, run, peers)


def main() -> None:
    flags = parse_flags()
    names, missing = choose_peers(flags)
    on_gpu = flags.type == "gpu"
    cases = [(case, case.layouts(flags.num_workers, 1 if on_gpu else CPUS)) for case in choose_cases(flags)]
    placement = ["--type", flags.type, *(["--devs", flags.device] if on_gpu else [])]
    comparisons: list[Comparison] = []
    with tempfile.TemporaryDirectory(prefix="peers-") as folder:
        ours = MergeBench(find_or_build(flags.bin, Path(folder)), placement)
        try:
            for case, layouts in cases:
                comparisons.append(compare(case, layouts, ours, names, flags))
        finally:  # A case that fails does not undo those before it.
            if comparisons:
                print_table(comparisons)
    if missing:
        print(f"\nNot installed, so not run: {', '.join(missing)}.")
    if unable := [name for name in names if any(name not in c.peers for c in comparisons)]:
        print(f"\nRun only on generated tables of integers: {', '.join(unable)}.")


if __name__ == "__main__":
    main()
