#!/usr/bin/env bash
# The UCX tests once more, with the library and headers of conda-forge's UCX in
# place of Debian's. Then a short comparison with ucx_perftest, which must run,
# whatever its times.
set -euo pipefail

prefix=$TOOLS/ucx
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Only UCX's own libraries: the rest of the folder would also be loaded by the compiler.
ln -s "$prefix"/lib/libuc[mpst].so.0 "$prefix/lib/ucx" "$scratch"
export CGO_ENABLED=0 CPATH=$prefix/include LD_LIBRARY_PATH=$scratch

go test -json -count=1 ./internal/driver/ucx | python3 ci/skips.py
go test -json -count=1 -tags long -timeout 20m -skip '/^(auto|ipc|tcp)' ./shuffle/transport | python3 ci/skips.py

go build -o "$scratch" ./cmd/sendrecv-bench
PATH=$scratch:$PATH:$prefix/bin python3 ci/ucx-ratios.py --launches 1 --seconds 0.2 | tee "$scratch/ratios"
grep -q 'UCX 1\.22' "$scratch/ratios"
