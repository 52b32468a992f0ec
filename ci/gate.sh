#!/usr/bin/env bash
# Judges the working tree against a commit: builds both, alternates them on this
# machine and compares. Run it anywhere inside the checkout.
#
#   ci/gate.sh BASE_COMMIT [SUITE [flags of shufflebench run]]
#
# GATE_OUT is a folder in which to keep base.json, new.json, verdict.md and
# junit.xml; GATE_FLOOR is the smallest change that counts. The exit status is
# that of shufflebench compare, and 4 when a build fails.
set -euo pipefail
trap 'exit 4' ERR # never 1, which means a regression
trap 'exit 130' INT TERM

if (($# < 1)) || ! base=$(git rev-parse --quiet --verify "$1^{commit}"); then
	echo "usage: $0 BASE_COMMIT [SUITE [flags of shufflebench run]]" >&2
	echo "BASE_COMMIT must be a commit of this checkout; fetch it first in a shallow clone" >&2
	exit 2
fi
suite=${2:-$(dirname "$0")/suites/cpu.toml}
shift $(($# > 1 ? 2 : 1))

root=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=${GATE_OUT:-$work}
mkdir -p "$out"
rm -f "$out"/{base.json,new.json,verdict.md,junit.xml}

git clone --quiet --shared --no-checkout "$root" "$work/source"
git -C "$work/source" checkout --quiet --detach "$base"
# With -trimpath, equal sources give equal code wherever they were checked out.
go build -C "$work/source" -trimpath -o "$work/base/" ./cmd/...
go build -C "$root" -trimpath -o "$work/new/" ./cmd/...
shufflebench=$work/new/shufflebench

# A failed case is in the results, where compare judges it.
status=0
"$shufflebench" run "$suite" --json "$out/new.json" --base-bin "$work/base" --base-json "$out/base.json" "$@" >/dev/null || status=$?
if ((status == 130)) || [[ ! -f $out/base.json || ! -f $out/new.json ]]; then
	exit $((status == 0 ? 2 : status))
fi

compare() { "$shufflebench" compare "$out/base.json" "$out/new.json" --floor "${GATE_FLOOR:-5%}" "$@"; }
compare --format compact >"$out/verdict.md" 2>/dev/null || true
compare --format junit >"$out/junit.xml" 2>/dev/null || true
compare || exit
