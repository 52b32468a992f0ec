#!/usr/bin/env bash
# 64 host workers must finish a small verified merge within 30 s on 2 cores.
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
go build -o "$folder" ./cmd/merge-bench
cpus=$(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2], sep=",")')
for transport in ipc tcp; do
	TIMEFORMAT="64 workers over $transport on CPUs $cpus: %R s"
	time timeout 30 taskset --cpu-list "$cpus" "$folder/merge-bench" --type cpu --num-workers 64 --chunk-size 10000 \
		--transport $transport >/dev/null
done
