#!/usr/bin/env bash
# Takes the smoke suite through run, compare, report and the real benchstat.
# Timing cannot fail it: any verdict on time will do.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# With cgo, as "go run" builds them on a machine that has a C compiler.
CGO_ENABLED=1 go build -o "$work/bin/" ./cmd/... golang.org/x/perf/cmd/benchstat
suite=$PWD/ci/suites/smoke.toml
cd "$work"
PATH=$work/bin:$PATH

fail() {
	echo "smoke: $1" >&2
	exit 1
}

shufflebench run "$suite" --json new.json --base-bin bin --base-json base.json 2>progress.txt ||
	fail "$(cat progress.txt)"

status=0
shufflebench compare base.json new.json >verdict.txt || status=$?
cat verdict.txt
[[ $status == [015] ]] || fail "compare ended with status $status"
if grep -qE 'not comparable|missing' verdict.txt; then
	fail "a build's cases do not match its own"
fi

shufflebench report new.json --out site
for plot in phases scaling bandwidth latency latency-distribution; do
	[[ -s site/plots/$plot.svg ]] || fail "the report has no $plot plot"
done

# Another commit must not split benchstat's table: one row a case, with both sides.
shufflebench report base.json --format go >base.txt
sed 's/"commit":"/&other-/' new.json >other.json
shufflebench report other.json --format go >new.txt
benchstat -filter .unit:sec/op base.txt new.txt | tee benchstat.txt
cases=$(cut -d' ' -f1 new.txt | sort -u | wc -l)
[[ $(grep -c 'sec/op.*vs base' benchstat.txt) == 1 && $(grep -c ' n=5)' benchstat.txt) == "$cases" ]] ||
	fail "benchstat does not compare all $cases cases in one table"
