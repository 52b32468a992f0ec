"""Turns `go test -json` back into `go test -v`, and fails if a test skipped.

A skip hides a test that nobody runs. Only what CI cannot install excuses one: a
GPU, and the public data files that are kept beside the repository.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def echo(lines: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """Prints the output. Returns each skipped test's output, and the failed tests."""
    outputs: defaultdict[str, list[str]] = defaultdict(list)
    skipped: dict[str, str] = {}
    failed: list[str] = []
    for line in lines:
        event = json.loads(line) if line.startswith("{") else {"Output": line}
        print(event.get("Output", ""), end="", flush=True)
        name = f"{event.get('Package', '')} {event.get('Test', '')}"
        if event.get("Action") == "fail":
            failed.append(name)
        if "Test" in event:
            outputs[name].append(event.get("Output", ""))
            if event["Action"] == "skip":
                skipped[name] = "".join(outputs[name])
    return skipped, failed


def main() -> int:
    skipped, failed = echo(sys.stdin)
    for name in failed:
        print(f"failed: {name}")
    refused = 0
    for name, output in skipped.items():
        if "GPU" in name:
            continue
        if "shared/data" in output and not DATA.is_dir():
            print(f"not run, since {DATA} is absent: {name}")
            continue
        refused += 1
        print(f"only a GPU test may skip in CI: {name}\n{output}", end="")
    return 1 if refused or failed else 0


if __name__ == "__main__":
    sys.exit(main())
