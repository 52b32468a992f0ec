#!/usr/bin/env bash
# Builds the simulator under build/sim-gpu, and prints its folders as a search path.
# Each part has a folder named by the hash of its sources, and is built only once.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/../../.."

sim=internal/driver/simgpu
cache=$PWD/build/sim-gpu
cxx=(g++ -std=c++17 -fPIC -fcf-protection=none)
warnings=(-Wall -Wextra ${CI:+-Werror}) # a newer compiler's warnings must not stop a user

# library OUT NAME SOURCE... compiles the sources as one unit, which reads the standard headers once.
library() {
	printf '#include "%s"\n' "${@:3}" |
		"${cxx[@]}" "${warnings[@]}" -O2 -fno-semantic-interposition \
			-shared -Wl,-soname,"$2",-z,now -I. -o "$1/$2" -x c++ -
}

build_driver() {
	library "$1" libcuda.so.1 $sim/cuda/*.cpp
	echo 'int main() { simgpu::machine(); }' |
		"${cxx[@]}" -include $sim/machine.h -o "$1/check-settings" -x c++ -
}

build_nvml() { library "$1" libnvidia-ml.so.1 $sim/nvml/*.cpp; }

# for_host rewrites what no macro can: inline PTX, and the declaration of dynamic shared memory.
for_host() {
	sed -E -e 's/asm\("cvt\.f32\.f16 [^"]*" : "=f"\((\w+)\) : "h"\((.*)\)\);/\1 = simgpu::half_to_float(\2);/' \
		-e 's/extern __shared__ (\w+) (\w+)\[\];/\1* const \2 = static_cast<\1*>(simgpu::dynamic_shared_memory());/' \
		"$1"
}

# module OUT FILE.cu compiles one file's kernels. cuda/access.h explains the sanitizer.
module() {
	local library
	library=$1/simgpu-$(basename "$2" .cu).so
	{
		printf '#include "%s"\n' $sim/kernel/intrinsics.h $sim/kernel/export.h "$1/source/$2"
		sed -nE 's/.*\.entry (\w+).*/SIMGPU_EXPORT(\1)/p' "${2%/kernels/*}/ptx/$(basename "$2" .cu).ptx"
	} | "${cxx[@]}" -O3 -fno-strict-aliasing -ffp-contract=off -fvisibility=hidden -fno-gnu-unique \
		-fsanitize=kernel-address --param asan-instrumentation-with-call-threshold=0 \
		--param asan-stack=0 --param asan-globals=0 -shared -I. -o "$library" -x c++ -
}

build_kernels() {
	local file repeated jobs=()
	repeated=$(printf '%s\n' "${kernels[@]##*/}" | grep '\.cu$' | sort | uniq -d)
	[[ -z $repeated ]] || { echo "sim-gpu: modules are found by name, so rename one $repeated" && exit 2; }
	for file in "${kernels[@]}"; do
		mkdir -p "$1/source/$(dirname "$file")"
		for_host "$file" >"$1/source/$file"
	done
	for file in "${kernels[@]}"; do
		[[ $file == *.cu ]] || continue
		module "$1" "$file" &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do wait "$job"; done
}

# part NAME SOURCE... runs build_NAME unless its folder is there. The folder appears whole or not at all.
part() {
	local folder
	folder=$cache/$1-$(sha256sum $sim/build.sh "${@:2}" | sha256sum | cut -c 1-16)
	folders+=("$folder")
	[[ ! -d $folder ]] || return 0
	command -v g++ >/dev/null || { echo "sim-gpu: building the simulator needs g++ on PATH" >&2 && exit 2; }
	mkdir -p "$cache"
	(
		flock 9
		[[ ! -d $folder ]] || exit 0
		rm -rf "$folder.partial"
		mkdir "$folder.partial"
		"build_$1" "$folder.partial" >&2
		mv "$folder.partial" "$folder"
	) 9>"$cache/$1.lock"
}

mapfile -t kernels < <(find -- * \( -path build -o -path dist \) -prune -o \
	\( -name '*.cu' -o -name '*.cuh' -o -name '*.ptx' \) -print | LC_ALL=C sort)
folders=()
part driver $sim/machine.h $sim/kernel/runtime.h $sim/cuda/*
part kernels $sim/kernel/* "${kernels[@]}"
part nvml $sim/machine.h $sim/cuda/{error,shared_state}.* $sim/nvml/*
(IFS=: && echo "${folders[*]}")
