#!/usr/bin/env bash
# Builds build/gpu-bundle.tar.xz: all that ci/gpu-test.sh needs on a GPU machine
# that has no Go. It holds a folder for each CUDA binding, with the commands and
# the test binaries of the packages that have GPU tests.
#
#   ci/gpu-bundle.sh [--binding purego|cu] [PACKAGE...]
#
# A PACKAGE is a folder, such as columnar/memory. The cu binding needs CUDA_HOME;
# see ci/cu-env.sh.
set -euo pipefail
cd "$(dirname "$0")/.."

bindings=(purego cu)
if [[ ${1:-} == --binding ]]; then
	bindings=("${2:?--binding needs purego or cu}")
	shift 2
fi

# The binaries stay here between runs, so that Go relinks only those that changed.
stage=build/gpu-stage
files=()
for binding in "${bindings[@]}"; do
	case $binding in
	purego) go=(env CGO_ENABLED=0 go) tags= ;;
	cu) go=(ci/cu-env.sh go) tags=cu ;;
	*) echo "unknown binding \"$binding\": use purego or cu" >&2 && exit 2 ;;
	esac
	mkdir -p "$stage/$binding"
	found=$(CGO_ENABLED=0 go run ./ci/internal/gputests -e -tags "$tags,long" ./...)
	for package in "$@"; do
		grep -q "^$package " <<<"$found" || { echo "$package has no GPU tests" >&2 && exit 2; }
	done
	: >"$stage/$binding/tests.txt"
	files+=("$binding/tests.txt")

	for command in cmd/*; do
		name=$(basename "$command")
		"${go[@]}" build -tags "$tags" -ldflags '-s -w' -o "$stage/$binding/$name" "./$command"
		files+=("$binding/$name")
	done
	while read -r package pattern; do
		(($# == 0)) || [[ " $* " == *" $package "* ]] || continue
		name=${package//\//_}.test
		"${go[@]}" test -c -vet=off -tags "$tags,long" -ldflags '-s -w' -o "$stage/$binding/$name" "./$package"
		echo "$package $pattern" >>"$stage/$binding/tests.txt"
		files+=("$binding/$name")
	done <<<"$found"
done

# The binaries are mostly the same libraries. In order of size, each follows its
# nearest relatives, which the dictionary still holds.
archive=build/gpu-bundle.tar.xz
(cd $stage && stat --format '%s %n' "${files[@]}" | sort -n | cut -d ' ' -f 2 | tar --create --files-from -) |
	xz --threads 1 --lzma2=preset=1,dict=64MiB >$archive.partial
mv $archive.partial $archive
echo "$archive: ${#files[@]} files, $(($(stat --format %s $archive) >> 20)) MiB, $SECONDS s"
