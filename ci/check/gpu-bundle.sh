#!/usr/bin/env bash
# The -tags cu build passes vet and lint, and the GPU tests link under both bindings.
set -euo pipefail

ci/cu-env.sh go vet -tags cu,long ./...
# The step go-lint has seen the packages that the tag leaves alone.
mapfile -t tagged < <(git grep --files-with-matches --extended-regexp '^//go:build.*\bcu\b' -- '*.go' |
	xargs dirname | sort -u)
ci/cu-env.sh golangci-lint run --build-tags cu,long "${tagged[@]/#/./}"
ci/gpu-bundle.sh
