package cli

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/report"
)

// Follow plays the part of a process that is not its job's coordinator. With
// --hosts it then reports what the remote coordinator measured.
func (b *Benchmark) Follow(ctx context.Context, job launch.Job) error {
	job.Timeout, job.Stdout, job.Stderr = b.Timeout, b.stdout, b.stderr
	if job.Cluster.Role != launch.Hosts || job.Cluster.PrintOnly {
		return launch.Run(ctx, job)
	}
	if err := b.checkPaths(); err != nil {
		return err
	}
	if b.everyGPU {
		if err := b.spreadOverGPUs(ctx, &job); err != nil {
			return err
		}
	}
	var printed bytes.Buffer
	job.Stdout = &printed
	if err := launch.Run(ctx, job); err != nil {
		return err
	}
	// A login script may print before the result file; a dry run has none.
	start := bytes.Index(append([]byte("\n"), printed.Bytes()...), []byte("\n{"))
	if start < 0 {
		start = printed.Len()
	}
	if _, _ = NewConsole(b.stderr).Write(printed.Next(start)); printed.Len() == 0 {
		return nil
	}
	var results []byte
	results, b.trace.piped, _ = bytes.Cut(printed.Bytes(), []byte(pipeTraceSeparator))
	runs, err := report.Decode(bytes.NewReader(results))
	if err != nil {
		return fmt.Errorf("reading the results from %s: %w", job.Cluster.Hosts[0], err)
	}
	for i := range runs {
		runs[i].Command = b.command()
	}
	return b.Publish(runs)
}

// ownFlags may differ between the processes of a job.
var ownFlags = []string{
	"server", "server-file", "server-address", "node-idx", "listen-address", "interface",
	"devs", "chunks-per-dev", "num-workers", "timeout", "json", "markdown", "verbose",
	"first-rank", "no-show-p2p-bandwidth", "trace", pipeTraceFlag,
}

// agreement returns what the processes of a job compare at the handshake. The
// coordinator's flags hold for every worker, so another process may leave a
// flag out, but not contradict it.
func (b *Benchmark) agreement(coordinates bool) map[string]string {
	settings := map[string]string{"program": b.Name(), "version": harness.ThisBuild().String()}
	for _, flag := range b.all() {
		_, ignored := b.ignored[flag.Name]
		if ignored || slices.Contains(ownFlags, flag.Name) || !coordinates && !flag.Changed {
			continue
		}
		settings["--"+flag.Name] = flag.Value.String()
		if v, ok := flag.Value.(*value); ok {
			settings["--"+flag.Name] = v.meaning()
		}
	}
	return settings
}
