"""Runs one of the adapters beside this file: python main.py NAME."""

import importlib
import json
import os
import sys

# What to install for each engine.
PACKAGES = {
    "duckdb": "duckdb pyarrow",
    "polars": "polars pyarrow",
    "pandas": "pandas pyarrow",
    "acero": "pyarrow",
    "dask": "'dask[dataframe,distributed]'",
    "torch": "torch numpy pyarrow",
    "cudf": "cudf-cu12",
    "dask-cudf": "dask-cudf-cu12 dask-cuda",
}


def main(name: str) -> None:
    # Standard output is the protocol's, so what libraries print goes to standard error.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def refuse(reason: str) -> None:
        print(json.dumps({"refuse": reason}), file=replies, flush=True)

    try:
        import protocol

        adapter = importlib.import_module(name.replace("-", "_") + "_engine")
    except ModuleNotFoundError as missing:
        refuse(
            f"{sys.executable} has no module {missing.name}; run pip install {PACKAGES[name]} "
            "there, or name another interpreter with --python"
        )
        return
    try:
        protocol.serve(name, adapter.Adapter, sys.stdin, replies)
    except protocol.Refusal as refusal:
        refuse(str(refusal))


if __name__ == "__main__":
    main(sys.argv[1])
