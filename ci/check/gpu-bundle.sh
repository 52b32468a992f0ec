#!/usr/bin/env bash
# The -tags cu build passes vet and lint, and the GPU tests link under both bindings.
set -euo pipefail

ci/cu-env.sh go vet -tags cu,long ./...
ci/cu-env.sh golangci-lint run --build-tags cu,long ./...
ci/gpu-bundle.sh
