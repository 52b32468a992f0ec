#!/usr/bin/env bash
# The committed PTX is what its source compiles to, keeps to the version of the ISA
# that the oldest supported driver reads, and assembles for the oldest supported card
# and for an H100.
set -euo pipefail

ci/ptx.sh --check
if git grep --files-without-match '^\.version 6\.3$' -- '*.ptx'; then
	echo "these need a newer driver than docs/reference/gpus.md and internal/driver/cuda/start.go say" >&2
	exit 1
fi
for architecture in sm_75 sm_90; do
	git ls-files -z '*.ptx' | xargs -0 -n 1 ptxas --gpu-name $architecture --output-file /dev/null
done

# That proves the label only if ptxas refuses what is newer, such as this load of ISA 7.4.
control=$(mktemp --suffix .ptx)
trap 'rm -f "$control"' EXIT
cat >"$control" <<'PTX'
.version 6.3
.target sm_75
.address_size 64
.entry newer() { .reg .b64 a; .reg .b32 v; ld.global.L1::evict_last.b32 v, [a]; ret; }
PTX
if [[ $(ptxas --gpu-name sm_75 --output-file /dev/null "$control" 2>&1) != *"requires PTX ISA .version 7.4"* ]]; then
	echo "ptxas no longer holds a file to its .version" >&2
	exit 1
fi
