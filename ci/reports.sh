#!/usr/bin/env bash
# Regenerates the pages and plots of each folder under results/ that holds
# result files. With --check it changes nothing, and fails if one is out of date.
# It refuses results from the simulated GPUs.
set -euo pipefail
cd "$(dirname "$0")/.."

if grep -rlF -e 'Simulated GPU' -e build/sim-gpu results docs/performance.md >&2; then
	echo "these files hold figures from ci/sim-gpu.sh, which say nothing about speed; remove them" >&2
	exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/" ./cmd/shufflebench

for folder in results/*/; do
	compgen -G "$folder*.json" >/dev/null || continue
	if [[ ${1:-} != --check ]]; then
		"$work/shufflebench" report "$folder"*.json --out "$folder"
		continue
	fi
	"$work/shufflebench" report "$folder"*.json --out "$work/$folder" >/dev/null
	# The plots' coordinates round differently on other processors.
	if ! diff -u "${folder}report.md" "$work/${folder}report.md" ||
		! diff -ru "${folder}details" "$work/${folder}details" ||
		! diff <(ls "${folder}plots") <(ls "$work/${folder}plots"); then
		echo "the report in $folder is out of date; run ci/reports.sh" >&2
		exit 1
	fi
done
