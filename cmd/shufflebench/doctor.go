package main

import (
	"context"
	"io"
	"time"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/doctor"
	"github.com/shufflebench/shufflebench/internal/escape"
)

const aboutDoctor = `
Checks what the benchmarks need of this machine: the driver, GPUs, UCX, NCCL, shared memory, limits,
interfaces and how busy the CPUs are. It runs a kernel on every GPU, sends bytes between every two
GPUs, and tries each transport between two processes. Each warning and failure comes with the
setting that fixes it.

Exit status: 0 if all that is installed works, 4 if something does not.`

func examine(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	timeout := 30 * time.Second
	f := cli.NewFlags(name+" doctor", aboutDoctor)
	f.Section("Flags")
	f.Duration(&timeout, "timeout", "", "longest `DURATION` that a trial may take with no progress")
	if err := f.Parse(args, stdout, stderr); err != nil {
		return err
	}
	return doctor.Examine(ctx, escape.Writer{To: stdout}, timeout)
}
