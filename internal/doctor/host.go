package doctor

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/internal/rdma"
)

// Below these, jobs of an ordinary size run into trouble.
const (
	enoughShm       = 256 << 20
	enoughFiles     = 4096
	enoughProcesses = 4096
)

// examineHost takes the load, which was measured before any trial.
func examineHost(load finding) []finding {
	var shm unix.Statfs_t
	_ = unix.Statfs("/dev/shm", &shm) // with none, it has no room
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	findings := []finding{
		examineCPUs(affinity.Allowed(), runtime.GOMAXPROCS(0)),
		load,
		examineMemory(),
		examineSharedMemory(),
		examineDevShm(int64(shm.Bavail) * shm.Bsize),
		examinePtrace(strings.TrimSpace(string(scope))),
	}
	return append(findings, examineLimits(softLimit, len(rdma.Ports(os.DirFS("/sys"))) > 0)...)
}

func examineCPUs(allowed []int, quota int) finding {
	f := finding{
		status:  fine,
		subject: "CPUs",
		detail:  fmt.Sprintf("%d allowed: %s", len(allowed), affinity.Format(allowed)),
	}
	if quota < len(allowed) {
		f.status = warning
		f.detail = fmt.Sprintf("%s, but a quota or GOMAXPROCS grants %d, and a throttled run has long tails",
			f.detail, quota)
		f.fix = "give the container --cpuset-cpus in place of --cpus, and unset GOMAXPROCS"
	}
	return f
}

func examineMemory() finding {
	available, err := memory.Available(memory.Host, nil)
	if err != nil {
		return finding{status: failed, subject: "memory", detail: err.Error(), fix: "mount /proc"}
	}
	return finding{status: fine, subject: "memory", detail: harness.FormatBytes(available) + " available"}
}

func examineSharedMemory() finding {
	pool, err := memory.NewPool(memory.Options{InitialBytes: 1 << 20})
	if err == nil {
		err = pool.Close()
	}
	if err != nil {
		return finding{
			status: failed, subject: "shared memory", detail: err.Error(),
			fix: "allow memfd_create and fallocate in the seccomp profile, and set `ulimit -f unlimited`",
		}
	}
	return finding{
		status:  fine,
		subject: "shared memory",
		detail:  "pools and ipc use memfd, which needs neither /dev/shm nor ptrace",
	}
}

func examineDevShm(free int64) finding {
	f := finding{status: fine, subject: "/dev/shm", detail: harness.FormatBytes(free) + " free"}
	if free < enoughShm {
		f.status, f.detail = warning, f.detail+", which is little for NCCL"
		f.fix = "start the container with --shm-size=1g, or set NCCL_SHM_DISABLE=1"
	}
	return f
}

// examinePtrace takes Yama's scope. At 1, UCX lifts the restriction itself.
func examinePtrace(scope string) finding {
	if scope == "2" || scope == "3" {
		return finding{
			status:  warning,
			subject: "ptrace",
			detail:  "kernel.yama.ptrace_scope is " + scope + ", so UCX copies twice within a host",
			fix:     "set kernel.yama.ptrace_scope=1, or use --transport ipc",
		}
	}
	return finding{status: fine, subject: "ptrace", detail: "Yama does not keep UCX from copying between processes"}
}

func softLimit(resource int) uint64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(resource, &limit) // it fails only for an unknown resource
	return limit.Cur
}

func examineLimits(limit func(resource int) uint64, hasRDMA bool) []finding {
	var enoughLocked uint64 // the CUDA driver pins memory without it
	if hasRDMA {
		enoughLocked = unix.RLIM_INFINITY
	}
	count := func(n int64) string { return fmt.Sprint(n) }
	var findings []finding
	for _, l := range []struct {
		subject  string
		resource int
		enough   uint64
		format   func(int64) string
		fix      string
	}{
		{"open files", unix.RLIMIT_NOFILE, enoughFiles, count,
			"a worker holds a few for each peer; set `ulimit -n 65536`"},
		{"processes", unix.RLIMIT_NPROC, enoughProcesses, count, "threads count too; set `ulimit -u 16384`"},
		{"locked memory", unix.RLIMIT_MEMLOCK, enoughLocked, harness.FormatBytes,
			"RDMA locks every buffer; set `ulimit -l unlimited`, or --ulimit memlock=-1 for a container"},
		{"address space", unix.RLIMIT_AS, unix.RLIM_INFINITY, harness.FormatBytes,
			"a worker maps its peers' pools; set `ulimit -v unlimited`"},
		{"file size", unix.RLIMIT_FSIZE, unix.RLIM_INFINITY, harness.FormatBytes,
			"a host pool counts as a file; set `ulimit -f unlimited`"},
	} {
		f, n := finding{status: fine, subject: l.subject, detail: "unlimited"}, limit(l.resource)
		if n != unix.RLIM_INFINITY {
			f.detail = l.format(int64(n))
		}
		if n < l.enough {
			f.status, f.fix = warning, l.fix
		}
		findings = append(findings, f)
	}
	return findings
}

func examineNetwork() []finding {
	var names []string
	hasLoopback := false
	for _, i := range launch.Interfaces() {
		names, hasLoopback = append(names, i.String()), hasLoopback || i.Address.IsLoopback()
	}
	interfaces := finding{status: fine, subject: "interfaces", detail: strings.Join(names, "\n")}
	if !hasLoopback {
		interfaces.status, interfaces.fix = failed, "loopback is down; run `ip link set lo up`"
	}
	return []finding{interfaces, examineRDMA(rdma.Ports(os.DirFS("/sys")))}
}

func examineRDMA(ports []rdma.Port) finding {
	if len(ports) == 0 {
		const detail = "no InfiniBand or RoCE adapter, so UCX and NCCL use TCP between hosts"
		return finding{status: absent, subject: "RDMA", detail: detail}
	}
	var lines []string
	for _, port := range ports {
		lines = append(lines, fmt.Sprintf("%s %s, %s", port.Name, port.State, port.Rate))
	}
	f := finding{status: fine, subject: "RDMA", detail: strings.Join(lines, "\n")}
	if !slices.ContainsFunc(ports, rdma.Port.Active) {
		f.status, f.fix = warning, "no port is active; check the cables and the subnet manager with ibstat"
	}
	return f
}
