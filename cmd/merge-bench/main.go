// Merge-bench times a distributed hash merge on GPUs or CPUs, and checks every
// iteration's answer. See docs/reference/merge-bench.md, or run it with --help.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/shufflebench/shufflebench/columnar/files"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/internal/workload/external"
	"github.com/shufflebench/shufflebench/internal/workload/merge"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

const name = "merge-bench"

func main() {
	launch.Worker(work)
	cli.Main(name, run)
}

// work is a worker. Only the spec of another engine's job has the field Engine.
func work(g *group.Group, spec []byte, send func([]byte) error) error {
	var job struct{ Engine *external.Engine }
	if json.Unmarshal(spec, &job) == nil && job.Engine != nil {
		return external.Work(g, spec, send)
	}
	return merge.Work(g, spec, send)
}

// run is the coordinator. It reads no rows and makes no CUDA context.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var o options
	b := cli.NewBenchmark(name, about, stdout, stderr)
	o.define(b)
	cluster := b.ClusterFlags()
	b.CommonFlags()
	b.Switch(&b.HidePairs, "no-show-p2p-bandwidth", "", "leave the table of pairs out of the printed report").NoParam()
	b.Newer("no-show-p2p-bandwidth")
	defineDaskFlags(b)
	if err := b.Parse(args); err != nil {
		return err
	}
	if err := o.finish(b); err != nil {
		return err
	}
	job, err := cluster.Job(o.Placement)
	if err != nil {
		return err
	}
	if !o.isNative() && !job.Cluster.Local() {
		return exit.Errorf(exit.BadInput,
			"another engine starts its own processes; run %s once, with no launcher", name)
	}
	if !job.Cluster.Reports() {
		return b.Follow(ctx, job)
	}
	sources, err := unlessInterrupted(ctx, func() ([]*files.Source, error) { return o.checkInput(job.Workers, stderr) })
	if err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	if !o.isNative() {
		return o.launchEngine(ctx, b, job)
	}
	if o.Output == "" || o.DryRun {
		return b.Launch(ctx, job, o.Spec)
	}

	output, err := files.CreateOutput(o.Output, sources...)
	if err != nil {
		return exit.Errorf(exit.BadInput, "--output: %w", err)
	}
	defer output.Discard()
	runs, err := b.Collect(ctx, job, o.Spec)
	if err != nil {
		return err
	}
	if err = output.Commit(job.Workers); err != nil {
		err = fmt.Errorf("--output: %w", err)
	}
	return errors.Join(err, b.Publish(runs))
}

// unlessInterrupted gives up on step when ctx ends. Finding the types of a large
// CSV file takes a pass over it, which Ctrl-C should not have to wait for.
func unlessInterrupted[T any](ctx context.Context, step func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = step()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// checkInput refuses, before any worker starts, tables that cannot be made or
// joined. It returns the sources of tables from files.
func (o *options) checkInput(workers int, stderr io.Writer) ([]*files.Source, error) {
	if most := int64(harness.MaxSamples / workers); o.Stop.Iterations > most {
		return nil, fmt.Errorf("--iter: a result holds the times of at most %d iterations of this many workers", most)
	}
	if o.Warmups > harness.MaxSamples {
		return nil, fmt.Errorf("--warmup-iter must be at most %d", harness.MaxSamples)
	}
	if o.Files == nil {
		return nil, o.sizeGenerated(workers, stderr)
	}
	sources, err := o.OpenFiles()
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		for _, note := range source.Notes() {
			fmt.Fprintf(stderr, "%s: %s\n", name, note)
		}
	}
	join := o.Join
	if o.OneTable() { // Its keys will do if it could be joined with itself.
		join.RightOn = join.LeftOn
	}
	_, err = join.Schema(sources[0].Schema(), sources[len(sources)-1].Schema())
	return sources, err
}
