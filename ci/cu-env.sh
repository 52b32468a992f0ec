#!/usr/bin/env bash
# Runs a command with the cgo settings that -tags cu needs:
#
#   CUDA_HOME=/usr/local/cuda-12.4 ci/cu-env.sh go build -tags cu ./...
#
# gorgonia.org/cu does not compile against the headers of CUDA 13. The stub
# library stands in for the driver, so the build needs no GPU.
set -euo pipefail

root=${CUDA_HOME:-/usr/local/cuda}
[[ -e $root/include/cuda.h ]] || root=$root/targets/$(uname -m)-linux
if ! grep -qs '^#define CUDA_VERSION 12' "$root/include/cuda.h"; then
	echo "cu-env.sh: no cuda.h of CUDA 12 under ${CUDA_HOME:-/usr/local/cuda}; set CUDA_HOME" >&2
	exit 2
fi
export CGO_ENABLED=1
export CGO_CFLAGS="-O2 -I$root/include -Wno-deprecated-declarations"
export CGO_LDFLAGS="-L$root/lib/stubs -L$root/lib64/stubs"
exec "$@"
