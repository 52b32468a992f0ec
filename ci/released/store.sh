#!/usr/bin/env bash
# Stores what a release promises in testdata/COMMIT, for the tests beside this
# script and for ci/check/api.sh: its Go API, its flags, its suites with the commands
# that they give, and result files with the figures that it reads from them.
#
#   ci/released/store.sh COMMIT
#
# It needs apidiff, zip, UCX and CUDA_HOME; see ci/install.
set -euo pipefail
cd "$(dirname "$0")"

commit=$(git rev-parse --short "${1:?name the commit of the release}")
out=$PWD/testdata/$commit
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"/{flags,results,suites}
git clone --quiet --shared --no-checkout "$(git rev-parse --show-toplevel)" "$work/source"
cd "$work/source"
git checkout --quiet --detach "$commit"
module=$(go list -m)

CGO_ENABLED=0 GOFLAGS=-trimpath apidiff -m -w "$out/api.zip" "$module"
GOFLAGS='-trimpath -tags=cu' ci/cu-env.sh apidiff -m -w "$out/api-cu.zip" "$module"
for api in "$out"/api*.zip; do
	zip --quiet --delete "$api" '*/internal/*' "$module/c"{i,md}'*' "$module/docs*"
done

CGO_ENABLED=0 go build -o "$work/bin/" ./cmd/...
PATH=$work/bin:$PATH
merge-bench --help >"$out/flags/merge-bench.txt"
sendrecv-bench --help >"$out/flags/sendrecv-bench.txt"
for command in $(shufflebench --help | awk '/^  [a-z]/ { print $1 }'); do
	shufflebench "$command" --help >"$out/flags/shufflebench-$command.txt"
done

cp ci/suites/*.toml "$out/suites"
for suite in "$out"/suites/*.toml; do
	shufflebench run "$suite" --dry-run >"${suite%.toml}.txt"
done

cd "$out/results"
merge-bench --type cpu --num-workers 2 --chunk-size 1000 --iter 3 --how left --json merge.json >/dev/null
sendrecv-bench --pattern matrix --num-workers 3 --n-bytes 0,1MiB --n-iter 3 --json matrix.json >/dev/null
UCX_TLS=tcp sendrecv-bench --n-bytes 8 --n-iter 5 --json ucx.json >/dev/null
printf '%s\n' '[[case]]' 'benchmark = "merge"' 'type = "cpu"' 'workers = 1' 'rows = 1000' \
	'how = ["inner", "wrong"]' 'args = "--iter 3"' >"$work/failing.toml"
shufflebench run "$work/failing.toml" --launches 5 --json suite.json &>/dev/null || [[ $? == 2 ]]
# The first of the published GPU runs, and the first that spilled.
printf '{"schema": 1, "runs": [%s %s]}\n' \
	"$(grep -m1 '"links"' "$work/source/results/gpu/runs.json")" \
	"$(grep -h -m1 spilled_bytes "$work"/source/results/gpu/*.json | sed -n '1s/,$//p')" >gpu.json
for result in *.json; do
	shufflebench report "$result" --format csv >"${result%.json}.csv"
	shufflebench report "$result" --format go >"${result%.json}.bench"
done
