package cli

import (
	"context"
	"encoding/json"

	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/report"
)

// Launch runs job, whose Workers and Cluster the caller has set, with spec as
// JSON for the workers. Then it prints the report and writes the result file.
// A job that fails gives neither.
func (b *Benchmark) Launch(ctx context.Context, job launch.Job, spec any) error {
	runs, err := b.Collect(ctx, job, spec)
	if err != nil {
		return err
	}
	return b.Publish(runs)
}

// Collect is the first half of Launch: it runs job and returns what the workers
// reported. That is nothing after a dry run, and in a process that is not the
// job's coordinator.
func (b *Benchmark) Collect(ctx context.Context, job launch.Job, spec any) ([]report.Run, error) {
	collector, err := b.NewCollector()
	if err != nil {
		return nil, err
	}
	if job.Spec, err = json.Marshal(spec); err != nil {
		return nil, err
	}
	job.Timeout, job.Receive, job.Stderr = b.Timeout, collector.Receive, collector.Console
	return collector.Close(launch.Run(ctx, job))
}
