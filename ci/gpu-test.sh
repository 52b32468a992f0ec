#!/usr/bin/env bash
# Runs the GPU tests from build/gpu-bundle.tar.xz, which ci/gpu-bundle.sh makes.
# It needs a checkout and an NVIDIA driver, and no Go. A GPU test that skips fails.
#
#   ci/gpu-test.sh [OPTION...] [PACKAGE...]
#
#   --binding NAME     purego or cu (default: all in the bundle)
#   --run PATTERN      these tests, as for go test -run (default: the GPU tests)
#   --skip PATTERN     not these tests, as for go test -skip
#   --sanitizer TOOL   under compute-sanitizer's memcheck or racecheck
#   --jobs N           packages at once (default 4)
#   --timeout TIME     for each package (default 10m)
#   --logs DIR         where each package's output goes (default build/gpu-logs)
#   --unpack           only unpack the bundle, into build/gpu/BINDING
#
# A PACKAGE is a folder, such as columnar/memory. Tests named TestGPUAlone... fill
# the card, so they run last and one at a time.
#
# The sanitizer may not follow the processes that Go starts. So it defaults to the
# packages that run the kernels in their own process, and passes -test.short, with
# which they use small tables and no pool. Under racecheck they use one rank.
set -euo pipefail
cd "$(dirname "$0")/.."

refuse() {
	echo "gpu-test.sh: $*" >&2
	exit 2
}

binding='*' run='' skip='' sanitizer='' jobs=4 timeout=10m logs=build/gpu-logs unpack=false
packages=()
while (($#)); do
	case $1 in
	--binding | --run | --skip | --sanitizer | --jobs | --timeout | --logs)
		(($# > 1)) || refuse "$1 needs a value"
		printf -v "${1#--}" %s "$2"
		shift
		;;
	--unpack) unpack=true ;;
	-h | --help) sed -n '2,/^set /s/^# \?//p' "ci/$(basename "$0")" && exit ;;
	-*) refuse "unknown option $1; see --help" ;;
	*) packages+=("${1%/}") ;;
	esac
	shift
done

archive=build/gpu-bundle.tar.xz
bundle=$PWD/build/gpu
[[ -e $archive ]] || refuse "no $archive: run ci/gpu-bundle.sh on a machine with Go, and copy it here"
checksum=$(sha256sum <$archive)
if [[ $checksum != "$(cat "$bundle/checksum" 2>/dev/null)" ]]; then
	rm -rf "$bundle"
	mkdir -p "$bundle"
	tar --extract --no-same-owner --file $archive --directory "$bundle"
	echo "$checksum" >"$bundle/checksum"
fi
! $unpack || exit 0

wrapper=() short=false
if [[ $sanitizer ]]; then
	command -v compute-sanitizer >/dev/null ||
		refuse "--sanitizer needs compute-sanitizer, from the CUDA toolkit, on PATH"
	# Some tests provoke driver errors. A run in which the tool saw no CUDA call fails.
	wrapper=(compute-sanitizer --tool "$sanitizer" --error-exitcode 99 --report-api-errors no --require-cuda-init yes)
	short=true
	export SHUFFLEBENCH_SANITIZER=$sanitizer
	# One rank cannot misplace a row.
	[[ $sanitizer != racecheck ]] || skip=${skip:+$skip|}TestMisplacedRowsAreCaughtOnAGPU
	((${#packages[@]})) || packages=(shuffle columnar/internal/gpu columnar/generate internal/verify)
fi
export SHUFFLEBENCH_REQUIRE_GPU=1
mkdir -p "$logs"
logs=$(realpath "$logs")

# one BINDING PACKAGE RUN SKIP [SUFFIX] prints a verdict, and notes the count of passed tests, or "failed".
one() {
	local log=$logs/$1-${2//\//_}${5:-}.log started=$SECONDS status=0 passed
	(cd "$2" && PATH=$bundle/$1:$PATH "${wrapper[@]}" "$bundle/$1/${2//\//_}.test" -test.v -test.short=$short \
		-test.timeout "$timeout" -test.run "$3" -test.skip "$4") </dev/null >"$log" 2>&1 || status=$?
	if [[ $sanitizer ]] && ! grep -qE '^=+ (ERROR SUMMARY: 0 errors|RACECHECK SUMMARY: 0 hazards)' "$log"; then
		status=99
	fi
	passed=$(grep -c '^ *--- PASS' "$log" || true)
	if ((status == 0)) && ! grep -qE '^ *--- (FAIL|SKIP: .*GPU)' "$log"; then
		printf 'ok    %-7s %-28s %4d passed %4d s\n' "$1" "$2${5:-}" "$passed" $((SECONDS - started))
	else
		passed=failed
		printf 'FAIL  %-7s %-28s status %d, %d s, in %s\n%s\n' "$1" "$2${5:-}" $status $((SECONDS - started)) "$log" \
			"$(grep -vE '^ *(=== [A-Z]|--- PASS)' "$log" | cut -c 1-240 | sed -n '1,30s/^/      /p')"
	fi
	echo "$passed" >>"$results"
}

queue=()
for list in "$bundle"/$binding/tests.txt; do
	[[ -e $list ]] || refuse "the bundle has no binding \"$binding\""
	name=$(basename "$(dirname "$list")")
	while read -r package pattern; do
		if [[ " ${packages[*]} " == *" $package "* || ${#packages[@]} == 0 ]]; then
			queue+=("$name $package $pattern")
		fi
	done <"$list"
done
for package in "${packages[@]}"; do
	[[ " ${queue[*]} " == *" $package "* ]] || refuse "the bundle has no package \"$package\""
done

results=$(mktemp)
trap 'rm -f "$results"' EXIT
for entry in "${queue[@]}"; do
	while (($(jobs -rp | wc -l) >= jobs)); do wait -n || true; done
	read -r binding package pattern <<<"$entry"
	one "$binding" "$package" "${run:-$pattern}" "^TestGPUAlone${skip:+|$skip}" &
done
wait
total=${#queue[@]}
for entry in "${queue[@]}"; do
	read -r binding package pattern <<<"$entry"
	alone=$(grep -oE 'TestGPUAlone\w*' <<<"$pattern" | grep -E -- "${run%%/*}" | paste -s -d '|' || true)
	if [[ $alone ]]; then
		total=$((total + 1))
		one "$binding" "$package" "^($alone)\$" "$skip" -alone
	fi
done

failed=$((total - $(grep -c '^[0-9]' "$results" || true)))
echo "$failed of $total failed, $SECONDS s"
grep -q '^[1-9f]' "$results" || refuse "no test ran"
((failed == 0))
