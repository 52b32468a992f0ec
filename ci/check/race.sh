#!/usr/bin/env bash
# The tests under the race detector. The long ones would take too much memory.
set -euo pipefail

# By default the detector sleeps for a second as each process ends, and the tests start many.
export GORACE=atexit_sleep_ms=0
# The gate's statistics run on one goroutine, and their simulations are slow.
mapfile -t packages < <(go list ./... | grep -v '/report/gate$')
# The detector needs cgo. The commands that the tests build do not. Vet runs in go-lint.
CGO_ENABLED=1 go test -race -vet=off -exec 'env CGO_ENABLED=0' -count=1 -timeout 30m "${packages[@]}"
