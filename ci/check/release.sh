#!/usr/bin/env bash
# A merge runs from the release archive, and after go install from a git URL: outside
# the checkout, in a folder that cannot be written, and as an ordinary user.
set -euo pipefail

version=v0.999.0
module=$(go list -m)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
umask 022

# try DIR runs the commands that are in DIR.
try() (
	user=(env --ignore-environment)
	((EUID != 0)) || user+=("$(command -v setpriv)" --reuid nobody --regid nogroup --clear-groups)
	cd /
	for command in merge-bench sendrecv-bench shufflebench; do
		"${user[@]}" "$1/$command" --version | grep -F "$version"
	done
	"${user[@]}" "$1/merge-bench" --type cpu --num-workers 4 --chunk-size 10000 --iter 3 --json - | python3 -c '
import json, sys
run = json.load(sys.stdin)["runs"][0]
print("rows:", run["rows"], "verified:", run["verified"])
sys.exit(not run["verified"] or run["rows"] != 12000)'
)

echo "from the archive"
ci/release.sh $version "$scratch/dist"
(cd "$scratch/dist" && sha256sum --check --strict "shufflebench-$version-checksums.txt")
declare -A machines=([amd64]=X86-64 [arm64]=AArch64)
for architecture in "${!machines[@]}"; do
	tar --extract --file "$scratch/dist/shufflebench-$version-linux-$architecture.tar.gz" --directory "$scratch"
	headers=$(readelf --file-header --sections "$scratch/shufflebench-$version-linux-$architecture/merge-bench")
	if [[ $headers != *"${machines[$architecture]}"* || $headers == *.symtab* ]]; then
		echo "merge-bench for $architecture is for another machine, or is not stripped"
		exit 1
	fi
done
try "$scratch/shufflebench-$version-linux-$(go env GOHOSTARCH)"

echo "after go install"
git init --quiet --bare "$scratch/origin.git"
git -C "$scratch/origin.git" config receive.shallowUpdate true
git push --quiet "$scratch/origin.git" "HEAD:refs/tags/$version" HEAD:refs/heads/main
git -C "$scratch/origin.git" symbolic-ref HEAD refs/heads/main
# Git may use only files. The module cache is a new one, so that the made-up version is not
# remembered, and it is filled from the usual one.
(
	cache=$(go env GOMODCACHE) proxy=$(go env GOPROXY)
	cd "$scratch"
	GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 \
		GIT_CONFIG_KEY_0="url.file://$scratch/origin.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
		GONOPROXY=$module GOSUMDB=off GOPROXY=file://$cache/cache/download,$proxy \
		GOMODCACHE=$scratch/modules GOBIN=$scratch/bin CGO_ENABLED=0 \
		go install -trimpath "$module/cmd/...@$version"
)
try "$scratch/bin"
