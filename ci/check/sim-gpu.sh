#!/usr/bin/env bash
# On simulated GPUs: the GPU tests at small sizes, then the scenarios in internal/driver/simgpu.
set -euo pipefail
export CGO_ENABLED=0

found=$(go run ./ci/internal/gputests -e ./...)
mapfile -t packages < <(cut -d ' ' -f 1 <<<"$found")
tests=$(cut -d ' ' -f 2 <<<"$found" | paste -s -d '|')

gpu_tests() {
	SHUFFLEBENCH_REQUIRE_GPU=1 ci/sim-gpu.sh --gpus 4 --memory 8GiB -- go test -json -count=1 -vet=off "$@"
}

{
	status=0
	# The step "test" has run the subtests on the host. A test that fills a card runs by itself.
	gpu_tests -run "$tests" -skip '^TestGPUAlone|/^host$' "${packages[@]/#/./}" || status=1
	mapfile -t alone < <(grep TestGPUAlone <<<"$found" | cut -d ' ' -f 1)
	gpu_tests -p 1 -run '^TestGPUAlone' "${alone[@]/#/./}" || status=1
	go test -json -count=1 -tags simgpu ./internal/driver/simgpu || status=1
	exit $status
} | python3 ci/skips.py
