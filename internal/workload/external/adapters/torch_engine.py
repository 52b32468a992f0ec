"""PyTorch has no join, so this sorts one table's keys and searches them for the other's."""

import os
from collections.abc import Iterator

import pyarrow as pa
import torch
from torch import Tensor

from protocol import PIECE_ROWS, Engine, Job, Refusal
from torch_columns import Column, from_arrow

FLOATS = {pa.float16(): torch.float16, pa.float32(): torch.float32, pa.float64(): torch.float64}


def comparable(key: Column) -> Tensor:
    """Returns the key's words, made the same for 0.0 and -0.0, for all NaNs, and for all nulls."""
    words = key.words
    if key.type in FLOATS:
        values = words.view(FLOATS[key.type])
        words = words.masked_fill(values == 0, 0).masked_fill_(values.isnan(), -1)
    return words if key.valid is None else words * key.valid[:, None]


def rank(values: Tensor) -> tuple[Tensor, int]:
    distinct, ranks = torch.unique(values, return_inverse=True)
    return ranks, len(distinct)


def encode(pairs: list[tuple[Column, Column]], nulls_equal: bool) -> tuple[Tensor, Tensor]:
    """Returns an integer for each left row and each right row, equal where the rows match."""
    left, right = pairs[0]
    if len(pairs) == 1 and all(key.valid is None and key.words.shape[1] == 1 for key in (left, right)):
        return comparable(left)[:, 0], comparable(right)[:, 0]

    # Each word of each key is a digit of the code. Where the code would overflow, the digit and
    # then the code so far are replaced by their ranks, which takes a sort.
    codes, bound = left.words.new_zeros(len(left) + len(right), dtype=torch.int64), 1
    for key in (a.concat(b) for a, b in pairs if len(codes)):
        digits = list(comparable(key).unbind(1))
        if key.valid is not None:
            nulls = (~key.valid).to(torch.int8)
            nulls[len(left) :] *= 1 if nulls_equal else 2
            digits.append(nulls)
        for digit in digits:
            low, high = map(int, digit.aminmax())
            base = high - low + 1
            if bound * base >= 1 << 63 and base > len(codes):
                (digit, base), low = rank(digit), 0
            if bound * base >= 1 << 63:
                codes, bound = rank(codes)
            codes.mul_(base).add_(digit.long() - low)
            bound *= base
    return codes[: len(left)], codes[len(left) :]


def where(mask: Tensor) -> Tensor:
    return mask.nonzero()[:, 0]


def search(keys: Tensor, probes: Tensor) -> tuple[Tensor, Tensor]:
    """Returns each probe's place among the sorted keys, and whether it is there."""
    first = torch.searchsorted(keys, probes)
    if len(keys) == 0:
        return first, torch.zeros_like(probes, dtype=torch.bool)
    return first, keys[first.clamp_(max=len(keys) - 1)] == probes


def match(build: Tensor, probe: Tensor, sort_both: bool) -> tuple[Tensor, Tensor]:
    """Returns the build row and the probe row of every pair of equal codes."""
    keys, order = build.sort()
    probes, probe_order = probe.sort() if sort_both else (probe, None)
    first, found = search(keys, probes)
    rows = where(found)
    partners = first[rows]
    if (keys[1:] == keys[:-1]).any():
        counts = torch.searchsorted(keys, probes[rows], right=True) - partners
        source = torch.repeat_interleave(counts)
        shift = partners - (counts.cumsum(0) - counts)
        rows, partners = rows[source], shift[source] + torch.arange(len(source), device=source.device)
    return order[partners], rows if probe_order is None else probe_order[rows]


def select(left: Tensor, right: Tensor, matched: bool, sort_both: bool) -> Tensor:
    """Returns the left rows whose code is among the right's, or is not."""
    probes, order = left.sort() if sort_both else (left, None)
    found = search(right.sort().values, probes)[1]
    rows = where(found if matched else ~found)
    return rows if order is None else order[rows]


def unmatched(codes: Tensor, matched: Tensor) -> Tensor:
    return where(torch.ones_like(codes, dtype=torch.bool).index_fill_(0, matched, False))


def between_nulls(before: int, rows: Tensor, after: int) -> tuple[Tensor, Tensor | None]:
    """Returns the arguments of Column.take for the rows, with so many nulls before and after."""
    if before + after == 0:
        return rows, None
    pad = torch.nn.functional.pad
    return pad(rows, (before, after)), pad(torch.ones_like(rows, dtype=torch.bool), (before, after))


class Adapter(Engine):
    def __init__(self, job: Job) -> None:
        self.job = job
        self.device = "cuda:0" if job.type == "gpu" else "cpu"
        self.versions = {"torch": str(torch.__version__)}
        # Sorting the other table's keys too costs a sort, and saves the search its cache misses.
        self.settings = {**job.choose(sort=("one", "both"))}
        self.sort_both = self.settings["sort"] == "both"
        if job.type == "cpu":
            if job.threads or "OMP_NUM_THREADS" not in os.environ:
                torch.set_num_threads(job.threads or job.cpus)
            self.settings["threads"] = torch.get_num_threads()
        elif torch.cuda.is_available():
            self.settings["device"] = torch.cuda.get_device_name(self.device)
        else:
            raise Refusal(f"torch {torch.__version__} finds no GPU; use a build for CUDA, or --type cpu")

    def load(self, left: list[pa.Table], right: list[pa.Table]) -> None:
        self.left, self.right = (
            {name: from_arrow(table[name], self.device) for name in table.column_names}
            for table in map(pa.concat_tables, (left, right))
        )
        self.wait()

    def join(self) -> dict[str, Column]:
        job = self.job
        pairs = [(self.left[a], self.right[b]) for a, b in zip(job.left_on, job.right_on, strict=True)]
        left, right = encode(pairs, job.nulls_equal)
        if job.how in ("semi", "anti"):
            rows = select(left, right, job.how == "semi", self.sort_both)
            result = {name: column.take(rows) for name, column in self.left.items()}
        else:
            result = self.merge(left, right)
        self.wait()
        return result

    def merge(self, left: Tensor, right: Tensor) -> dict[str, Column]:
        """Returns the left rows without a partner, then the pairs, then the right rows without one."""
        build_left = len(left) <= len(right)
        if build_left:
            left_rows, right_rows = match(left, right, self.sort_both)
        else:
            right_rows, left_rows = match(right, left, self.sort_both)
        left_only = right_only = left_rows[:0]
        if self.job.how in ("left", "outer"):
            left_only = unmatched(left, left_rows)
            left_rows = torch.cat([left_only, left_rows])
        if self.job.how in ("right", "outer"):
            right_only = unmatched(right, right_rows)
            right_rows = torch.cat([right_rows, right_only])

        from_left = between_nulls(0, left_rows, len(right_only))
        from_right = between_nulls(len(left_only), right_rows, 0)
        result = {name: col.take(*from_right) for name, col in self.right.items() if name not in self.left}
        for name, column in self.left.items():
            if name in self.right and build_left and not len(left_only) and column.type not in FLOATS:
                # The same values, but read in order. Equal floats may differ, as 0.0 and -0.0 do.
                result[name] = self.right[name].take(right_rows)
            elif name in self.right and len(right_only):
                result[name] = column.take(left_rows).concat(self.right[name].take(right_only))
            else:
                result[name] = column.take(*from_left)
        return result

    def wait(self) -> None:
        if self.job.type == "gpu":
            torch.cuda.synchronize(self.device)

    def pieces(self, result: dict[str, Column]) -> Iterator[pa.Table]:
        for first in range(0, max(1, *map(len, result.values())), PIECE_ROWS):
            rows = slice(first, first + PIECE_ROWS)
            yield pa.table({name: column.to_arrow(rows) for name, column in result.items()})
