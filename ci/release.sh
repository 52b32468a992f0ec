#!/usr/bin/env bash
# Builds the release archives for linux/amd64 and linux/arm64, and their checksums.
#
#   ci/release.sh [VERSION [DIR]]
#
# VERSION defaults to what git describe says, and DIR to dist. The same commit and
# the same Go give the same bytes.
set -euo pipefail

out=$(realpath -m "${2:-$(dirname "$0")/../dist}")
cd "$(dirname "$0")/.."
version=${1:-$(git describe --tags --always --dirty)}
if [[ ! $version =~ ^[0-9A-Za-z][0-9A-Za-z.+-]*$ ]]; then
	echo "release.sh: the version \"$version\" may hold only letters, digits, '.', '+' and '-', as in v1.2.0" >&2
	exit 2
fi
[[ -z $(git status --porcelain) ]] ||
	echo "release.sh: warning: the working tree has changes, and --version will say so" >&2

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# licences prints the terms of Go and of each module that the commands link.
licences() {
	local name dir file
	{
		echo "go $(go env GOROOT)"
		go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/... | sort -u
	} | while read -r name dir; do
		while IFS= read -r file; do
			printf '\n======== %s: %s\n\n' "$name" "$(basename "$file")"
			cat "$file"
		done < <(find "$dir" -maxdepth 1 -type f \
			\( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort)
	done
}

export CGO_ENABLED=0 GOOS=linux LC_ALL=C
archives=()
for architecture in amd64 arm64; do
	export GOARCH=$architecture
	name=shufflebench-$version-linux-$architecture
	go build -trimpath -ldflags "-s -w -X $(go list -m)/internal/harness.version=$version" \
		-o "$scratch/$name/" ./cmd/...
	git ls-files -z LICENSE README.md docs results | xargs -0 cp --parents --target-directory "$scratch/$name"
	licences >"$scratch/$name/THIRD_PARTY_LICENSES"
	tar --create --directory "$scratch" --sort name --owner 0 --group 0 --numeric-owner --mode u=rwX,go=rX \
		--mtime "@$(git log -1 --format=%ct)" "$name" | gzip --no-name >"$scratch/$name.tar.gz"
	archives+=("$name.tar.gz")
done

mkdir -p "$out"
cd "$scratch"
sha256sum "${archives[@]}" | tee "shufflebench-$version-checksums.txt"
mv "${archives[@]}" "shufflebench-$version-checksums.txt" "$out"
