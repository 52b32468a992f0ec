#!/usr/bin/env bash
# Judges shufflebench's own working tree against a commit: builds both and runs
# shufflebench gate on them. Run it anywhere inside the checkout.
#
#   ci/gate.sh BASE_COMMIT [SUITE [flags of shufflebench gate]]
#
# SUITE defaults to the base's ci/suites/cpu.toml, since a later one may use flags that the
# base lacks. GATE_OUT is the gate's --out, and GATE_FLOOR its --floor.
# The exit status is the gate's, and 4 when a build fails.
set -euo pipefail
trap 'exit 4' ERR # never 1, which means a regression
trap 'exit 130' INT TERM

if (($# < 1)) || ! base=$(git rev-parse --quiet --verify "$1^{commit}"); then
	echo "usage: $0 BASE_COMMIT [SUITE [flags of shufflebench gate]]" >&2
	echo "BASE_COMMIT must be a commit of this checkout; fetch it first in a shallow clone" >&2
	exit 2
fi
suite=${2:-}
shift $(($# > 1 ? 2 : 1))

root=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=${GATE_OUT:-$work/out}
mkdir -p "$out"
rm -f "$out"/{base.json,new.json,verdict.md,junit.xml,verdict.json}

git clone --quiet --shared --no-checkout "$root" "$work/source"
git -C "$work/source" checkout --quiet --detach "$base"
# With -trimpath, equal sources give equal code wherever they were checked out.
go build -C "$work/source" -trimpath -o "$work/base/" ./cmd/...
go build -C "$root" -trimpath -o "$work/new/" ./cmd/...

suite=${suite:-$work/source/ci/suites/cpu.toml}
"$work/new/shufflebench" gate "$suite" --base-bin "$work/base" --out "$out" --floor "${GATE_FLOOR:-5%}" "$@" || exit
