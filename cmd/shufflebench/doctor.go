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
Checks what the benchmarks need of this machine: the driver, GPUs, peer access, UCX, NCCL, shared
memory, limits and interfaces. Then it tries each transport between two processes. Each warning and
failure comes with the setting that fixes it.

Exit status: 0 if all that is installed works, 4 if something does not.`

func examine(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	timeout := 30 * time.Second
	f := cli.NewFlags(name+" doctor", aboutDoctor)
	f.Section("Flags")
	f.Duration(&timeout, "timeout", "", "longest `DURATION` that a transport may take with no progress")
	if err := f.Parse(args, stdout, stderr); err != nil {
		return err
	}
	return doctor.Examine(ctx, escape.Writer{To: stdout}, timeout)
}
