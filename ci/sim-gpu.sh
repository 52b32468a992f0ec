#!/usr/bin/env bash
# Runs a command on simulated GPUs: a libcuda.so.1 for tests, which runs the real
# kernels on the host. It proves logic, never speed. The first call builds it with g++.
#
#   ci/sim-gpu.sh [OPTION...] -- COMMAND...
#
#   --gpus N               devices, up to 16 (default 2)
#   --no-peer              no device has peer access to another
#   --island-size N        peer access only within each N consecutive devices
#   --link-speed SIZE      bytes a second from one device to another (default: no delay)
#   --slow-link FROM,TO    bytes from device FROM to device TO get a tenth of that
#   --cgroup LIST          hide all devices but these, as in 0,1; CUDA IPC cannot reach the others
#   --mig                  the devices are MIG instances of one card
#   --exclusive            a device takes one process's context
#   --memory SIZE          of each device (default 4GiB)
#   --free-memory SIZE     what an idle device reports as free, although all can be allocated
#   --driver-version X.Y   the driver's CUDA version, which limits the PTX it loads (default 13.0)
#   --init-error CODE      cuInit fails with this CUresult, such as 34, 100, 802, 803, 804 or 999
#   --host N               another number gives other UUIDs, and no CUDA IPC with this host (default 0)
#
# A SIZE is like 50MB or 2GiB. Devices are numbered as on the whole machine. Each
# option only sets a variable, such as SIMGPU_ISLAND_SIZE=4 or SIMGPU_MIG=1, so one
# process of a job can be given another value.
set -euo pipefail

refuse() {
	echo "sim-gpu: $*" >&2
	exit 2
}

set_option() {
	local name=${1#--}
	name=${name//-/_}
	export "SIMGPU_${name^^}=$2"
}

while (($#)); do
	case $1 in
	--gpus | --island-size | --link-speed | --slow-link | --cgroup | --memory | --free-memory | \
		--driver-version | --init-error | --host)
		[[ ${2:-} && $2 != --* ]] || refuse "$1 needs a value"
		set_option "$1" "$2"
		shift
		;;
	--no-peer | --mig | --exclusive) set_option "$1" 1 ;;
	-h | --help) sed -n '2,/^set /s/^# \?//p' "$0" && exit ;;
	--) shift && break ;;
	-*) refuse "unknown option $1; see --help" ;;
	*) refuse "put -- before the command \"$1\"" ;;
	esac
	shift
done
(($#)) || refuse "no command after --; see --help"

libraries=$("$(dirname "$(realpath "$0")")/../internal/driver/simgpu/build.sh")
"${libraries%%:*}/check-settings"
export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# The processes of one machine share a file. It has no name, so nothing is left to
# remove: the command inherits it. A nested call joins the machine of the outer one.
if [[ -z ${SIMGPU_LEDGER:-} ]]; then
	file=$(mktemp)
	exec {ledger}<>"$file"
	rm "$file"
	export SIMGPU_LEDGER=/proc/$$/fd/$ledger
fi
exec "$@"
