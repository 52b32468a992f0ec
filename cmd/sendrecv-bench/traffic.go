package main

import (
	"fmt"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/internal/workload/sendrecv"
)

// trafficContradiction refuses the flags that --traffic would leave without effect.
func (o *options) trafficContradiction() error {
	sizing := o.FirstGiven("n-bytes", "n-buffers", "delay-progress", "max-outstanding")
	forPair := o.FirstGiven(pairFlags...)
	switch {
	case o.traffic.path == "":
		return nil
	case o.spec.Pattern != sendrecv.AllToAll:
		return fmt.Errorf("--traffic is an all-to-all, but --pattern is %s; drop one of them", o.spec.Pattern)
	case sizing != "":
		return fmt.Errorf("--%s does not go with --traffic, which gives each pair one message "+
			"of the size in its file; drop one of them", sizing)
	case forPair != "":
		return fmt.Errorf("--%s is for a server and a client, but --traffic is an all-to-all, which takes --devs, "+
			"and spans hosts with --hosts or a launcher", forPair)
	}
	return nil
}

// job returns this process's part in the job. Only the coordinator reads --traffic,
// since the other hosts need not have the file; their workers get it in the spec.
//
// That makes a circle: the job tells whether this process coordinates, and the file
// tells the job's size. So the job is first resolved without the file, except under
// --server, which is known to coordinate and cannot be resolved without a size.
func (o *options) job() (job launch.Job, err error) {
	p := &o.spec.Placement
	if o.traffic.path == "" {
		return o.cluster.Job(*p)
	}
	if server, _ := o.GetBool("server"); !server {
		if job, err = o.cluster.Job(*p); err != nil || !job.Cluster.Reports() {
			return job, err
		}
	}
	traffic, err := o.traffic.read()
	if err != nil {
		return job, exit.Errorf(exit.BadInput, "--traffic %s: %w", o.traffic.path, err)
	}
	o.spec.SetTraffic(traffic)
	if conflict := o.otherWorkerCount(job, len(traffic)); conflict != "" {
		return job, exit.Errorf(exit.BadInput, "--traffic %s is for %d workers, but %s",
			o.traffic.path, len(traffic), conflict)
	}
	if job.Cluster.Role == launch.Launched {
		return job, nil
	}
	p.Workers = len(traffic)
	return o.cluster.Job(*p)
}

// otherWorkerCount words what asks for another number of workers than n, and the cure.
// It is empty if nothing does. job is the zero Job under --server.
func (o *options) otherWorkerCount(job launch.Job, n int) string {
	p := o.spec.Placement
	local := job.Workers > 0 && job.Cluster.Local()
	switch {
	case job.Cluster.Role == launch.Launched && job.Workers != n:
		return fmt.Sprintf("%s started %d ranks and each is one worker; start %d",
			job.Cluster.Launcher.Name, job.Workers, n)
	case p.Workers != 0 && p.Workers != n && local:
		return fmt.Sprintf("--num-workers is %d; drop it", p.Workers)
	case p.Workers != 0 && p.Workers != n: // --hosts starts its coordinator with --server and --num-workers
		return fmt.Sprintf("--num-workers or --hosts makes %d; give the nodes %d workers in all, "+
			"with --devs and --chunks-per-dev", p.Workers, n)
	case local && p.PerDevice > 0 && job.Workers != n:
		return fmt.Sprintf("--chunks-per-dev %d makes %d on this host; "+
			"drop it, and the workers take the devices in turn", p.PerDevice, job.Workers)
	case local && len(p.Devices) > n:
		return fmt.Sprintf("--devs names %d GPUs; name at most %d", len(p.Devices), n)
	}
	return ""
}
