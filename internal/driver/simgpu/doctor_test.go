//go:build simgpu

package simgpu

import (
	"strings"
	"testing"
)

// doctor returns what doctor printed, unwrapped.
func doctor(t *testing.T, machine, variables string, status int) string {
	t.Helper()
	line := variables + " UCX_NET_DEVICES=lo NCCL_SOCKET_IFNAME=lo shufflebench doctor"
	return unwrapped(command(t, machine, line).ends(status).stdout)
}

func TestDoctorTriesEveryGPUAndPair(t *testing.T) {
	text := doctor(t, "--gpus 4 --island-size 2", "SIMGPU_TROUBLED=3 SIMGPU_OTHER_PROGRAMS=2", 0)
	contains(t, text, "ok peer access verified both ways over peer GPU (NVLink), between GPUs 0-1 2-3 warning",
		"warning peer access verified both ways over pinned host memory, between GPUs 0-2 0-3 1-2 1-3 that works",
		"warning NVML driver 999.1300 other programs on GPU 3: 2 fix:")
	if n := strings.Count(text, "ran a kernel"); n != 4 {
		t.Errorf("%d GPUs ran a kernel: %s", n, text)
	}
}

func TestDoctorPassesAHealthyBoxWithoutPeerAccess(t *testing.T) {
	contains(t, doctor(t, "--no-peer", "", 0), "warning peer access", "no peer access fix: choose GPUs", "ok ipc, GPU")
}

func TestDoctorKeepsToExclusiveMode(t *testing.T) {
	contains(t, doctor(t, "--gpus 1 --exclusive", "", 0),
		"warning GPU 0", "ran a kernel", "absent ipc, GPU not tried: the only GPU is in exclusive mode")
}

func TestDoctorFailsAGPUThatCannotRunAKernel(t *testing.T) {
	contains(t, doctor(t, "--gpus 1 --memory 1KiB", "", 4), "ok driver", "FAILED GPU 0", "ok ipc, host")
}

func TestDoctorFailsABrokenDriverAndNotAStub(t *testing.T) {
	contains(t, doctor(t, "--init-error 802", "", 4),
		"FAILED driver", "CUDA_ERROR_SYSTEM_NOT_READY", "fix: a machine with NVSwitch", "ok ipc, host")
	contains(t, doctor(t, "--init-error 34", "", 0), "absent driver", "stub library")
}
