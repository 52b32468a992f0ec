#!/usr/bin/env python3
"""Times `ucx_perftest -t tag_lat` and sendrecv-bench in turn, and prints the ratios as Markdown.

Both programs come from PATH, and must load the same UCX. Each figure is half a round trip with
reused buffers: the median over the launches of each launch's median. The exit status is 0 when
everything ran, and 2 when something failed.
"""

import argparse
import fcntl
import json
import os
import re
import shutil
import socket
import statistics
import struct
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

MIB, GIB = 1 << 20, 1 << 30
PORT = 13337
LAUNCH_SECONDS = 120
ISOLATED = "RATIOS_IN_OWN_NETWORK"


@dataclass(frozen=True)
class Row:
    """One of our transports. Only --strict looks at `factor` and `extra`."""

    transport: str
    factor: float = 1
    extra: float = 0

    def bound(self, perftest_us: float) -> float:
        return perftest_us * self.factor + self.extra


@dataclass(frozen=True)
class Case:
    """One setting of ucx_perftest, and the transports that are timed beside it."""

    memory: str  # "host" or "cuda"
    size: int
    rough_us: float  # only sets the number of iterations
    rows: tuple[Row, ...]
    lanes: str = ""  # UCX_TLS, for ucx_perftest and our ucx alike

    def label(self) -> str:
        unit, name = next(u for u in ((GIB, "GiB"), (MIB, "MiB"), (1, "B")) if self.size >= u[0])
        return f"{self.memory}, {self.size // unit} {name}" + (f", {self.lanes}" if self.lanes else "")


UCX_LARGE = Row("ucx", factor=1.1)
CASES = (
    Case("host", 8, 1, (Row("ucx", extra=0.3), Row("ipc"))),
    Case("host", MIB, 150, (UCX_LARGE,)),
    Case("host", 8 * MIB, 1_500, (UCX_LARGE,)),
    Case("host", 64 * MIB, 12_000, (UCX_LARGE, Row("ipc"))),
    Case("host", 64 * MIB, 40_000, (UCX_LARGE, Row("tcp")), "tcp"),
    Case("cuda", 8, 170, (Row("ucx", extra=1),)),
    Case("cuda", MIB, 200, (UCX_LARGE,)),
    Case("cuda", 64 * MIB, 300, (UCX_LARGE,)),
    Case("cuda", GIB, 1_000, (UCX_LARGE, Row("ipc"))),
)


class LaunchError(Exception):
    """A program failed or printed no result."""


def isolate() -> None:
    """Restarts this script in a network of its own, since ucx_perftest listens on every interface."""
    if os.environ.get(ISOLATED):
        with socket.socket() as s:
            set_flags, up_and_running = 0x8914, 0x41
            fcntl.ioctl(s, set_flags, struct.pack("16sH22x", b"lo", up_and_running))
        return
    unshare = ["unshare", "--net"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode != 0:
        raise LaunchError("cannot make a network namespace; --shared-network runs without one")
    os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], {**os.environ, ISOLATED: "1"})


def run(command: list[str], environment: dict[str, str]) -> str:
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=LAUNCH_SECONDS)
    if done.returncode != 0:
        raise LaunchError(f"{' '.join(command)}: status {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def listening(port: int) -> bool:
    rows = (line.split() for line in Path("/proc/self/net/tcp").read_text().splitlines())
    return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows)


def time_perftest(case: Case, count: int, cpus: list[int], environment: dict[str, str]) -> float:
    if listening(PORT):
        raise LaunchError(f"port {PORT} is taken")
    command = ["ucx_perftest", "-t", "tag_lat", "-m", case.memory, "-s", str(case.size), "-p", str(PORT)]
    command += ["-n", str(count), "-w", str(warmups(count)), "-f", "-v"]
    server = subprocess.Popen([*command, "-c", str(cpus[0])], env=environment, stdout=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + LAUNCH_SECONDS
        while not listening(PORT):
            if server.poll() is not None or time.monotonic() > deadline:
                raise LaunchError(f"{' '.join(command)}: the server did not start")
            time.sleep(0.01)
        output = run([*command, "-c", str(cpus[1]), "127.0.0.1"], environment)
        server.wait(LAUNCH_SECONDS)
    finally:
        server.kill()
        server.wait()
    # The row starts with the iterations and the median latency.
    row = re.search(r"^\s*\d+,\s*([\d.]+),", output, re.MULTILINE)
    if not row or float(row[1]) == 0:
        raise LaunchError(f"ucx_perftest printed no median:\n{output}")
    return float(row[1])


def time_ours(
    case: Case, transport: str, count: int, cpus: list[int], environment: dict[str, str]
) -> tuple[float, str]:
    """Returns the time, and the UCX version if the run names one."""
    command = ["sendrecv-bench", "--transport", transport, "--n-bytes", str(case.size), "--reuse-alloc"]
    command += ["--n-iter", str(count), "--n-warmup-iter", str(warmups(count)), "--json", "-"]
    command += ["--server-cpu-affinity", str(cpus[0]), "--client-cpu-affinity", str(cpus[1])]
    if case.memory == "cuda":
        command += ["--object_type", "pool", "--server-dev", "0", "--client-dev", "0"]
    output = run(command, environment)
    (result,) = json.loads(output)["runs"]
    if not result["verified"] or result["transport"] != transport:
        raise LaunchError(f"{' '.join(command)}: not a verified run over {transport}")
    version = re.search(r"UCX \d+(\.\d+)+", output)
    return statistics.median(result["wall_ns"]) / 2 / 1000, version[0] if version else ""


def warmups(count: int) -> int:
    return max(count // 10, 3)


def compare(case: Case, launches: int, seconds: float, cpus: list[int]) -> tuple[list[str], set[str]]:
    """Prints the case's rows. Returns what --strict would say of them, and the UCX versions seen."""
    environment = {**os.environ, "UCX_NET_DEVICES": "lo"}
    if case.lanes:
        environment["UCX_TLS"] = case.lanes
    count = min(max(int(seconds * 1e6 / 2 / case.rough_us), 10), 100_000)
    theirs: list[float] = []
    ours: dict[Row, list[float]] = {row: [] for row in case.rows}
    versions: set[str] = set()
    for _ in range(launches):
        theirs.append(time_perftest(case, count, cpus, environment))
        for row, times in ours.items():
            microseconds, version = time_ours(case, row.transport, count, cpus, environment)
            times.append(microseconds)
            versions.add(version)
    base = statistics.median(theirs)
    too_slow: list[str] = []
    for row, times in ours.items():
        median = statistics.median(times)
        cells = [case.label(), row.transport, spread(theirs), spread(times), f"{median / base:.2f}"]
        print("|", " | ".join(cells), "|", flush=True)
        bound = row.bound(base)
        if median > bound:
            too_slow.append(f"{case.label()}: {row.transport} took {median:.2f} µs, over {bound:.2f}")
    return too_slow, versions - {""}


def spread(times: list[float]) -> str:
    digits = 2 if max(times) < 100 else 0
    middle, low, high = (f"{t:,.{digits}f}" for t in (statistics.median(times), min(times), max(times)))
    return f"{middle} ({low} to {high})" if len(times) > 1 else middle


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", nargs="+", choices=["host", "cuda"], default=["host"])
    parser.add_argument("--launches", type=int, default=5, help="of each program for each row (default 5)")
    parser.add_argument("--seconds", type=float, default=0.5, help="rough length of a launch (default 0.5)")
    parser.add_argument("--cpus", type=int, nargs=2, help="of server and client (default: the last two)")
    parser.add_argument("--only", default="", metavar="TEXT", help="the rows whose message contains it")
    # For work on the transports: exit with 1 when a row is over its bound in CASES.
    parser.add_argument("--strict", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--shared-network", action="store_true", help="make no network namespace")
    options = parser.parse_args()
    cpus = options.cpus or sorted(os.sched_getaffinity(0))[-2:]
    if len(set(cpus)) < 2 or options.launches < 1:
        parser.error("need two CPUs and at least one launch")
    for program in ("ucx_perftest", "sendrecv-bench"):
        if not shutil.which(program):
            parser.error(f"need {program} on PATH")

    cases = [case for case in CASES if case.memory in options.memory and options.only in case.label()]
    if not cases:
        parser.error(f"no row matches; the messages are: {'; '.join(case.label() for case in CASES)}")

    too_slow, versions = list[str](), set[str]()
    try:
        if not options.shared_network:
            isolate()
        print("| message | ours | ucx_perftest, µs | ours, µs | ratio |")
        print("|---|---|--:|--:|--:|")
        for case in cases:
            slow, seen = compare(case, options.launches, options.seconds, cpus)
            too_slow += slow
            versions |= seen
    except (LaunchError, subprocess.TimeoutExpired) as error:
        print(f"ucx-ratios.py: {error}", file=sys.stderr)
        return 2
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    machine = f"CPUs {cpus[0]} and {cpus[1]} of {model[1] if model else os.uname().machine}"
    print(f"\n{', '.join(sorted(versions))}; {machine}; {options.launches} launches each.")
    if options.strict and too_slow:
        print(*too_slow, sep="\n", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
