package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/driver/nccl"
	"github.com/shufflebench/shufflebench/internal/driver/ucx"
)

// mergeOver requires a right merge between two processes, and that transport in the result.
func mergeOver(t *testing.T, transport, flags string) {
	t.Helper()
	rows := cudatest.Size[int64](90_000, 20_000)
	for _, flags := range []string{flags, flags + " --batches 3", flags + allThree} {
		run := merged(t, fmt.Sprint(flags, " --num-workers 2 -c ", rows))
		if run.Rows != rows*6/10 || run.Transport != transport || len(run.Links) != 2 {
			t.Errorf("%s: %d rows over %s, with %d links", flags, run.Rows, run.Transport, len(run.Links))
		}
		if library := transport == "ucx" || transport == "nccl"; library != (run.Versions[transport] != "") {
			t.Errorf("%s: versions %v", flags, run.Versions)
		}
	}
}

func TestOverOurOwnTransports(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		mergeOver(t, "ipc", engine+"--keys string")
		mergeOver(t, "tcp", engine+"--transport tcp")
	})
}

func TestOverUCX(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		if engine == onGPU {
			cudatest.RequireReal(t, "UCX needs more of the driver than is simulated")
		}
		switch _, err := ucx.Version(); {
		case err == nil:
		case engine == onGPU:
			cudatest.Missing(t, "UCX", err)
		case os.Getenv("CI") == "true":
			t.Fatal(err)
		default:
			t.Skip(err)
		}
		mergeOver(t, "ucx", engine+"--net-devices lo")
		if engine == onHost {
			mergeOver(t, "ucx", engine+"--net-devices lo --transport ucx --enable-am --error-handling")
		}
	})
}

func TestGPUOverNCCL(t *testing.T) {
	cudatest.RequireReal(t, "NCCL brings its own kernels")
	t.Parallel()
	if _, err := nccl.Version(); err != nil {
		cudatest.Missing(t, "NCCL", err)
	}
	mergeOver(t, "nccl", "SHUFFLEBENCH_NCCL_SHARE_GPU=1 NCCL_SOCKET_IFNAME=lo --type gpu --transport nccl")
}

func TestANamedTransportThatCannotWorkFailsInOneLine(t *testing.T) {
	p := command(t, "--type cpu --transport nccl --json result.json").fails(4, "NCCL")
	if strings.Count(p.stderr.String(), "\n") != 1 {
		t.Errorf("%q", &p.stderr)
	}
}
