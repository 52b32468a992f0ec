"""Starts the programs of a comparison, and ends it when one fails."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parents[2]


def note(message: str) -> None:
    print(message, file=sys.stderr)


def fail(status: int, message: str) -> NoReturn:
    note(f"run.py: {message}")
    sys.exit(status)


def attempt(command: list[Any], environment: dict[str, str] | None = None) -> tuple[int, str]:
    """Returns a program's exit status and output."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=ROOT,
        env=os.environ | (environment or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


def call(name: str, command: list[Any], environment: dict[str, str] | None = None) -> None:
    """Runs a program, whose output shows only if it fails."""
    status, output = attempt(command, environment)
    if status != 0:
        fail(status if status in (2, 3) else 4, f"{name} ended with status {status}:\n{output}")


def find_or_build(given: Path | None, scratch: Path) -> Path:
    """Returns a folder that holds merge-bench and peer-tables."""
    if given:
        for name in ("merge-bench", "peer-tables"):
            if not (given / name).is_file():
                fail(2, f"--bin: no {name} in {given}")
        return given.resolve()
    if not shutil.which("go"):
        fail(2, "no Go on PATH: run ci/gpu-test.sh --unpack, and give --bin build/gpu/purego")
    call("go build", ["go", "build", "-o", f"{scratch}/", "./cmd/merge-bench", "./ci/peers/peer-tables"])
    return scratch
