#!/usr/bin/env bash
# Formatting, vet and golangci-lint over all Go code, and a tidy go.mod.
set -uo pipefail
status=0

unformatted=$(git ls-files -z '*.go' | xargs -0 gofmt -l) || status=1
if [[ $unformatted ]]; then
	echo "run gofmt -w on: $unformatted"
	status=1
fi
go vet -tags long,simgpu,soak ./... || status=1
golangci-lint run ./... || status=1
go mod tidy -diff || status=1
exit $status
