// Sendrecv-bench times messages between processes, in host or GPU memory, and
// checks every one. See docs/reference/sendrecv-bench.md, or run it with --help.
package main

import (
	"context"
	"io"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/internal/workload/sendrecv"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

const name = "sendrecv-bench"

func main() {
	launch.Worker(sendrecv.Work(nil))
	cli.Main(name, run)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o := newOptions(stdout, stderr)
	if err := o.parse(args); err != nil {
		return err
	}
	switch {
	case o.serverOnly:
		return o.serve(ctx)
	case o.clientOnly:
		return o.connect(ctx)
	}
	job, err := o.job()
	if err != nil {
		return err
	}
	if !job.Cluster.Reports() {
		return o.Follow(ctx, job)
	}
	if err := o.spec.Validate(job.Workers); err != nil {
		return err
	}
	if job.Cluster.Local() && o.spec.ForPair() {
		for _, side := range []group.Rank{sendrecv.Server, sendrecv.Client} {
			if _, err := o.spec.FindGPU(side); err != nil {
				return err
			}
		}
	}
	runs, err := o.Collect(ctx, job, o.spec)
	if err != nil {
		return err
	}
	for i := range runs {
		runs[i].Warnings = append(runs[i].Warnings, o.traffic.warnings...)
	}
	return o.Publish(runs)
}
