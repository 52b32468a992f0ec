package harness

import (
	"slices"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/nccl"
	"github.com/shufflebench/shufflebench/internal/driver/ucx"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// Account is one rank's own figures.
type Account struct {
	// Rank holds the figures; Describe adds who and where the rank is.
	Rank report.Rank
	// Links holds the links that this rank reports on; see [Rank.Link].
	Links []report.Link
}

// Link describes the path between this rank and another, one of from and to,
// with no figures yet. Describe adds the interconnect, which not every rank knows.
func (r *Rank) Link(from, to group.Rank) report.Link {
	peer := from
	if peer == r.Group.Rank() {
		peer = to
	}
	path := r.Transport.Path(peer)
	return report.Link{
		From: int(from), To: int(to),
		Transport: path.Transport, Medium: report.Medium(path.Medium), Inferred: path.Inferred,
		Reason: path.Reason, Detail: path.Detail,
	}
}

// Describe gathers every rank's account and samples into a verified run that has the times,
// timeline, type, transport, ranks, links, machines, GPUs, versions, environment and warnings. It is collective.
// Only on the speaker does the run hold what was gathered, which grows with the square
// of the number of ranks.
func (r *Rank) Describe(mine Account, samples *Samples) (report.Run, error) {
	r.Group.Enter("report")
	type statement struct {
		Account
		Machine  report.Machine
		Load     cpuUse
		Warnings []string
		NVML     gpuAccount
	}
	mine.Rank.Rank = int(r.Group.Rank())
	mine.Rank.Host = r.Group.Member(r.Group.Rank()).Host
	mine.Rank.CPUs = affinity.Format(r.self().CPUs)
	mine.Rank.Phases = samples.clocked()
	run := report.Run{
		Type: CPU, Workers: r.Group.Size(), Environment: r.variables,
		Verified: true, WallNS: samples.Wall, Warmups: samples.warmups,
	}
	if gpu := r.self().GPU; gpu != nil {
		run.Type, mine.Rank.Device, mine.Rank.UUID = GPU, gpu.Name, gpu.UUID
	}
	machine := r.machine
	machine.Host = mine.Rank.Host

	stated := statement{
		Account: mine, Machine: machine, Load: r.load.read(), NVML: r.watch.gpuAccount,
		Warnings: slices.Concat(r.warnings, samples.warnings()),
	}
	all, err := collective.Gather(r.Group, r.speaker, stated)
	if err != nil {
		return report.Run{}, err
	}
	ours := map[string]time.Duration{} // the workers' CPU time, by host
	for _, s := range all {
		ours[s.Machine.Host] += s.Load.Own
	}
	if run.Timeline, err = r.gatherMedian(samples); err != nil {
		return report.Run{}, err
	}
	var gpus []gpuAccount
	for _, s := range all {
		gpus = append(gpus, s.NVML)
		run.Ranks = append(run.Ranks, s.Rank)
		run.Links = append(run.Links, s.Links...)
		if !slices.ContainsFunc(run.Machines, func(m report.Machine) bool { return m.Host == s.Machine.Host }) {
			s.Machine.Cores = r.cpusOfHost(s.Machine.Host)
			s.Machine.WatchedNS, s.Machine.BusyNS = int64(s.Load.All), int64(max(s.Load.Busy-ours[s.Machine.Host], 0))
			run.Machines = append(run.Machines, s.Machine)
		}
		for _, w := range s.Warnings {
			if !slices.Contains(run.Warnings, w) {
				run.Warnings = append(run.Warnings, w)
			}
		}
	}
	slices.SortStableFunc(run.Links, func(a, b report.Link) int { return (a.From-b.From)*run.Workers + a.To - b.To })
	run.Warnings = append(run.Warnings, pathWarnings(run.Links)...)
	run.Transport = transportName(run.Links)
	run.Versions = versions(run)
	addGPUs(&run, gpus)
	return run, nil
}

// cpusOfHost counts the CPUs that any rank on host may use.
func (r *Rank) cpusOfHost(host string) int {
	cpus := map[int]bool{}
	for rank, s := range r.ranks {
		if r.Group.Member(group.Rank(rank)).Host == host {
			for _, cpu := range s.CPUs {
				cpus[cpu] = true
			}
		}
	}
	return len(cpus)
}

// transportName says what carried the bytes; a lone worker has no links.
func transportName(links []report.Link) string {
	var names []string
	for _, l := range links {
		names = append(names, l.Transport)
	}
	if len(names) == 0 {
		return "none"
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), "+")
}

// versions asks only the libraries that the run used, since asking loads them.
func versions(run report.Run) map[string]string {
	b := ThisBuild()
	versions := map[string]string{"shufflebench": b.Version, "commit": b.Commit, "tags": b.Tags, "go": b.Go}
	add := func(name string, used bool, ask func() (string, error)) {
		if !used {
			return
		}
		if version, err := ask(); err == nil {
			versions[name] = version
		}
	}
	add("cuda", run.Type == GPU, cuda.DriverVersion)
	add("ucx", strings.Contains(run.Transport, transport.UCX), ucx.Version)
	add("nccl", strings.Contains(run.Transport, transport.NCCL), nccl.Version)
	if run.Type == GPU {
		versions["binding"] = cuda.Binding
	}
	return versions
}
