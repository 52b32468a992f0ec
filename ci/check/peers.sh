#!/usr/bin/env bash
# Every CPU peer gives merge-bench's answer, and a different answer is noticed.
# The tables are too small for the times to mean anything.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go build -o "$scratch/" ./cmd/merge-bench ./ci/peers/peer-tables
small=(--bin "$scratch" --rows 40000 --iter 1)
ci/peers/run.py "${small[@]}" --peers duckdb,polars,acero,dask --left-rows 600 --keys duplicates:3
ci/peers/run.py "${small[@]}" --peers duckdb,polars --dataset dbbench-q3

# Another seed gives the peers as many rows, but other ones.
mv "$scratch/peer-tables" "$scratch/real-tables"
printf '#!/bin/sh\nexec "%s/real-tables" "$@" --seed 1\n' "$scratch" >"$scratch/peer-tables"
chmod +x "$scratch/peer-tables"
status=0
ci/peers/run.py "${small[@]}" --peers acero --dataset orders-lineitem || status=$?
if ((status != 3)); then
	echo "a different answer gave status $status, not 3"
	exit 1
fi
