#!/usr/bin/env bash
# Runs every test, the long ones too, in the build that needs only Go.
set -euo pipefail
cd "$(dirname "$0")/.."

CGO_ENABLED=0 go test -json -count=1 -tags long -timeout 30m ./... | python3 ci/skips.py
