#!/usr/bin/env bash
# The committed PTX is what its source compiles to, and assembles for the oldest
# supported card and for an H100.
set -euo pipefail

ci/ptx.sh --check
for architecture in sm_75 sm_90; do
	git ls-files -z '*.ptx' | xargs -0 -n 1 ptxas --gpu-name $architecture --output-file /dev/null
done
