#!/usr/bin/env bash
# Gates real launches: Debian's UCX against conda-forge's, where any verdict on time
# will do; a fall from shared memory to TCP, which is tens of times slower; two versions
# of Polars; and Polars held to one thread, which takes two CPUs to notice.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
CGO_ENABLED=0 go build -o "$work/bin/" ./cmd/...
suite=$PWD/ci/suites/ucx.toml
cd "$work"
PATH=$work/bin:$PATH
export UCX_NET_DEVICES=lo

# expect STATUSES COMMAND... runs a command into out.txt, and sets $status.
expect() {
	status=0
	"${@:2}" >out.txt 2>err.txt || status=$?
	cat out.txt
	if [[ $status != ["$1"] ]]; then
		cat err.txt
		echo "gate: status $status from: ${*:2}" >&2
		exit 1
	fi
}

# says TEXT... requires each text in out.txt, wherever its lines were broken.
says() {
	for text in "$@"; do
		tr -s ' \n' ' ' <out.txt | grep -qF -- "$text" || { echo "gate: no \"$text\"" >&2 && exit 1; }
	done
}

expect 015 shufflebench gate "$suite" --base-label Debian --label conda-forge \
	--env "LD_LIBRARY_PATH=$TOOLS/ucx/lib" --max-time 40s --out upgrade
says 'ucx was 1.13.1, is 1.22' 'One sample is one pair of launches'
if grep -E 'not comparable|missing|took no turns' out.txt; then
	exit 1
fi
mv out.txt gate.txt
expect "$status" shufflebench compare upgrade/base.json upgrade/new.json >/dev/null
diff gate.txt out.txt
expect 0 shufflebench report upgrade --format text
says 'merge/label=Debian' 'merge/label=conda-forge'

fell=('the likely cause is a change of path' 'medium was host memory, is loopback'
	'env UCX_NET_DEVICES=lo UCX_TLS=tcp sendrecv-bench')
printf '[[case]]\nbenchmark = "sendrecv"\nsizes = 8\n' >pingpong.toml
expect 1 shufflebench gate pingpong.toml --env UCX_TLS=tcp --max-time 5m
says "${fell[@]}"
expect 0 shufflebench run pingpong.toml --json base.json >/dev/null
expect 0 env UCX_TLS=tcp shufflebench run pingpong.toml --json new.json >/dev/null
expect 1 shufflebench compare base.json new.json
says "${fell[@]}"

cat >polars.toml <<'END'
[[case]]
benchmark = "merge"
engine = "polars"
rows = 5e5
args = "--warmup-iter 1 --iter 10"
END
expect 015 shufflebench gate polars.toml --base-args "--python $TOOLS/py-older/bin/python" --max-time 30s
says 'polars was 1.43.2, is 1.44.2' 'One sample is one pair of launches'
if grep -E 'not comparable|missing|took no turns' out.txt; then
	exit 1
fi
expect 1 shufflebench gate polars.toml --env POLARS_MAX_THREADS=1 --max-time 5m
says 'time up' "engine's threads was" 'POLARS_MAX_THREADS was none, is 1'
