//go:build long

package clustertest

import (
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/exit"
)

func TestAFlagLetsAJobPastAHostsLowFigureOfFreeMemory(t *testing.T) {
	l := newLab(t, 1)
	h := l.hosts[0]
	h.shell("mount --bind " + l.configure("meminfo", "MemTotal: 1048576 kB\nMemAvailable: 0 kB\n") + " /proc/meminfo")
	table := l.configure("table.csv", "key,v\n1,2\n2,3\n")
	for _, line := range []string{
		smallMerge + " --rmm-init-pool-size 1kB", // a pool that must grow
		"merge-bench --iter 1 --on key --left " + table + " --right " + table,
		"sendrecv-bench -n 1MiB --n-iter 2",
	} {
		h.start(line).want(exit.RunFailed, "not enough memory: host memory on node0", "add --ignore-free-memory")
		run := h.start(line, "--ignore-free-memory --json -").result()
		if !strings.Contains(strings.Join(run.Warnings, "\n"), "--ignore-free-memory let the job go ahead") {
			t.Errorf("%s warns of %q", line, run.Warnings)
		}
	}
	h.start("merge-bench -c 1e8 --ignore-free-memory").want(exit.RunFailed, "not enough memory", "free of 1.00 GiB")
}
