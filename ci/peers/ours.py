"""merge-bench's side of a comparison: the tables, its worker layouts, its times and its answer."""

import json
import math
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet

from answer import digest
from programs import attempt, call, fail, note

Run = dict[str, Any]  # of a result file


@dataclass(frozen=True)
class Case:
    """A pair of tables to join."""

    name: str
    # The rows over all workers, by the flag that gives each worker's.
    rows: dict[str, int]
    flags: list[str]  # the other flags that shape the tables
    integers_only: bool

    def table_flags(self, workers: int) -> list[str]:
        sizes = [f"--{flag}={rows // workers}" for flag, rows in self.rows.items()]
        return [f"--num-workers={workers}", *sizes, *self.flags]

    def layouts(self, wanted: list[int] | None, cores: int) -> list[int]:
        """Returns the numbers of workers to try: by default one, and the most up to one a core."""
        common = math.gcd(*self.rows.values())
        for workers in wanted or []:
            if common % workers:
                fail(2, f"{self.name}: the rows do not divide among {workers} workers")
        return wanted or sorted({1, max(n for n in range(1, cores + 1) if common % n == 0)})


@dataclass(frozen=True)
class MergeBench:
    folder: Path  # of the programs
    placement: list[Any]  # the flags that choose the CPU or a GPU

    def command(self, case: Case, workers: int) -> list[Any]:
        return [self.folder / "merge-bench", *case.table_flags(workers), *self.placement]

    def run(self, case: Case, workers: int, iterations: int) -> Run:
        with tempfile.NamedTemporaryFile(suffix=".json") as result:
            timing = ["--iter", iterations, "--warmup-iter", 1, "--json", result.name]
            call("merge-bench", self.command(case, workers) + timing)
            run: Run = json.loads(Path(result.name).read_text())["runs"][0]
        return run

    def tune(self, case: Case, layouts: list[int], iterations: int) -> int:
        """Returns the fastest number of workers. A few keys on many workers may not fit in memory."""
        fitting = [w for w in layouts if attempt([*self.command(case, w), "--dry-run"])[0] == 0]
        if len(fitting) < 2:
            return (fitting or layouts)[0]
        tried = []
        for workers in fitting:
            run = self.run(case, workers, iterations)
            note(f"merge-bench ({layout(run)}): {statistics.median_low(run['wall_ns']) / 1e6:,.1f} ms")
            tried.append((min(run["wall_ns"]), workers))
        return min(tried)[1]

    def write_tables(self, case: Case, workers: int, folder: Path) -> None:
        flags = [*case.table_flags(workers), "--format=arrow", "--dir", folder]
        call("peer-tables", [self.folder / "peer-tables", *flags])

    def answer(self, case: Case, workers: int) -> str:
        with tempfile.TemporaryDirectory(prefix="peers-") as folder:
            flags = ["--iter", 1, "--warmup-iter", 0, "--output", folder]
            call("merge-bench", self.command(case, workers) + flags)
            parts = map(pyarrow.parquet.ParquetFile, Path(folder).glob("*.parquet"))
            return digest(batch for part in parts for batch in part.iter_batches())


def layout(run: Run) -> str:
    """Words the workers of a run."""
    words = "1 worker" if run["workers"] == 1 else f"{run['workers']} workers over {run['transport']}"
    if threads := run["ranks"][0].get("threads"):
        words += f", {threads} thread{'s' * (threads > 1)}{' each' * (run['workers'] > 1)}"
    return words
