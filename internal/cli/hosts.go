package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/launch"
)

// overSSH completes the cluster of a job that --hosts starts.
func (f *ClusterFlags) overSSH(c *launch.Cluster, p harness.Placement) error {
	workers := (len(c.Hosts) - 1) * c.PerNode
	switch {
	case len(c.Hosts) < 2:
		return fmt.Errorf("the first of --hosts only coordinates; to run workers there too, name it twice: "+
			"--hosts %s,%[1]s",
			c.Hosts[0])
	case c.Workers != 0 && c.Workers != workers:
		return fmt.Errorf("the job needs %d workers, but --hosts makes %d: "+
			"each host after the first runs --chunks-per-dev for each of --devs", c.Workers, workers)
	case len(c.Addresses) > 0 || c.ServerFile != "" && !c.PrintOnly:
		return errors.New("--hosts tells the nodes where the coordinator is; " +
			"drop --server-file and --server-address, and choose a port with --listen-address")
	}
	for _, host := range c.Hosts {
		if strings.HasPrefix(host, "-") || strings.ContainsAny(host, " \t\n") {
			return fmt.Errorf("--hosts: %q is not a host's name", host)
		}
	}
	b := f.benchmark
	b.everyGPU = p.Type != harness.CPU && len(p.Devices) == 0 && p.PerDevice == 0 && p.Workers == 0
	if b.everyGPU && c.PrintOnly {
		fmt.Fprintf(b.stderr, "%s: these commands run one worker on each host; for more GPUs, give --devs\n",
			b.Name())
	}
	c.Role, c.Workers = launch.Hosts, workers
	c.Arguments = b.Arguments("hosts", "print-commands-only", "server-file", "server-address", "listen-address",
		"num-workers", "json", "trace", "markdown")
	if c.Listen != "" {
		c.ServerArguments = []string{"--listen-address", c.Listen}
	}
	// The results come back to this process, unless people run the commands.
	if results := b.json; !c.PrintOnly || results != "" {
		if !c.PrintOnly {
			results = "-"
		}
		c.ServerArguments = append(c.ServerArguments, "--json", results)
	}
	if b.trace.path != "" && c.PrintOnly {
		c.ServerArguments = append(c.ServerArguments, "--trace", b.trace.path)
	} else if b.trace.path != "" {
		c.ServerArguments = append(c.ServerArguments, "--"+pipeTraceFlag)
	}
	if c.PrintOnly && b.Print.Markdown {
		c.ServerArguments = append(c.ServerArguments, "--markdown")
	}
	return nil
}

// spreadOverGPUs gives the job a worker for each GPU of each of its nodes.
func (b *Benchmark) spreadOverGPUs(ctx context.Context, job *launch.Job) (err error) {
	c := &job.Cluster
	if c.GPUs, err = launch.CountGPUs(ctx, *job); err != nil {
		return err
	}
	c.Workers = launch.WorkersOn(c.GPUs)
	job.Workers, b.workers = c.Workers, c.Workers
	return cmp.Or(checkSize(c.Workers), b.checkOverlap()) // there are more profiles now
}
