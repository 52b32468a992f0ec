"""Prints the comparisons as Markdown."""

import shlex
import statistics
import sys
from dataclasses import dataclass

from ours import Case, Run, layout
from trial import Timing


@dataclass(frozen=True)
class Comparison:
    case: Case
    answer: str
    ours: Run
    peers: dict[str, tuple[Timing, str]]  # each one's timing and allocator setting


def print_rows(comparison: Comparison) -> None:
    run = comparison.ours

    def row(name: str, version: str, ns: list[int], settings: str) -> None:
        p50 = statistics.median_low(ns)
        times = " | ".join(f"{value / 1e6:,.2f}" for value in (p50, min(ns), max(ns)))
        ratio = p50 / statistics.median_low(run["wall_ns"])
        print(f"| {comparison.case.name} | {name} | {version} | {times} | {ratio:.2f} | {settings} |")

    row("merge-bench", run["versions"]["shufflebench"], run["wall_ns"], layout(run))
    for name, (timing, allocator) in comparison.peers.items():
        row(name, timing.version, timing.ns, f"{timing.method}; {allocator}")


def print_table(comparisons: list[Comparison]) -> None:
    run = comparisons[0].ours
    machine = run["machines"][0]
    hardware = f"{machine.get('cpu', 'unknown CPU')}, {machine['cores']} cores"
    if run["type"] == "gpu":
        hardware = f"{run['ranks'][0]['device']}; {hardware}"
    print(f"Hardware: {hardware}.\n")
    print("| tables | program | version | p50 (ms) | min | max | times merge-bench | settings |")
    print("|---|---|---|--:|--:|--:|--:|---|")
    for comparison in comparisons:
        print_rows(comparison)
    print("\nEvery answer timed here agrees with merge-bench's:\n")
    for comparison in comparisons:
        print(f"- {comparison.case.name}: {comparison.answer}")
    command = shlex.join(["ci/peers/run.py", *sys.argv[1:]])
    print(f"\n{len(run['wall_ns'])} timed iterations each: `{command}`")
