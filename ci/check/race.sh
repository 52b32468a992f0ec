#!/usr/bin/env bash
# The tests under the race detector. The long ones would take too much memory.
set -euo pipefail
CGO_ENABLED=1 go test -race -count=1 -timeout 30m ./...
