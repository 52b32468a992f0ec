//go:build long

package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/shufflebench/shufflebench/internal/exit"
)

func TestALocalRunStaysOffTheNetwork(t *testing.T) {
	l := newLab(t, 1)
	h := l.hosts[0]
	for _, transport := range []string{"auto", "tcp", "ucx"} {
		r := h.start(smallMerge, "--iter 100000 --num-workers 2 --transport", transport)
		pid := h.awaitWork(1)
		for socket := range strings.Lines(h.shell("ss -Hatun")) {
			if !strings.HasPrefix(strings.Fields(socket)[4], "127.0.0.1:") {
				t.Errorf("%s opened %s", transport, socket)
			}
		}
		_ = syscall.Kill(pid, syscall.SIGKILL)
		r.want(exit.RunFailed, "rank 1 on node0")
	}
	l.wantNothingLeft()
}

func TestInterfacesAreChosenOrListed(t *testing.T) {
	l := newLab(t, 2)
	l.hosts[1].start(smallMerge, "--interface eth7 --server-file job.json --num-workers 2 --node-idx 1").
		want(exit.BadInput, "eth7", "on node1", "beth3 (10.77.0.2), docker0 (172.17.0.1), lo (127.0.0.1)")
	server, _ := l.manual(smallMerge+" --transport tcp --interface beth3", 1, l.hosts, nil)
	server.wantMerge("", "tcp", "node0", "node1")

	// The coordinator's first choice, which has its default route, leads nowhere.
	l.hosts[0].shell("ip route add default dev docker0")
	for _, transport := range []string{"tcp", "ucx"} {
		server, _ = l.manual(smallMerge+" --transport "+transport, 1, l.hosts, nil)
		server.want(exit.Done, "at 172.17.0.1:").wantMerge("", transport, "node0", "node1")
	}
	l.wantNothingLeft()
}

func TestWhenOneHostsFastPathFails(t *testing.T) {
	l := newLab(t, 3)
	brokenOnLast := func(node int) string {
		if node == 2 {
			return "UCX_NET_DEVICES=nosuch0"
		}
		return ""
	}
	server, _ := l.manual(smallMerge, 1, l.hosts, brokenOnLast)
	for _, link := range server.result().Links {
		if broken := link.From == 2 || link.To == 2; broken != (link.Transport == "tcp") || broken != strings.Contains(link.Reason, "ucx failed") {
			t.Errorf("auto chose %+v", link)
		}
	}
	l.wantNothingLeft()
	server, _ = l.manual(smallMerge+" --transport ucx", 1, l.hosts, brokenOnLast)
	server.want(exit.RunFailed, "ucx", "rank 2")
	l.wantNothingLeft()
	server, _ = l.manual(smallMerge+" --transport ipc", 1, l.hosts, nil)
	if server.status() == exit.Done || !strings.Contains(server.stderr.String(), "transport ipc") {
		t.Errorf("ipc between hosts: %v", server)
	}
	l.wantNothingLeft()
}

// Each worker has a PID namespace and a user of its own, so that neither may
// trace the other, and their tables are larger than /dev/shm.
func TestWorkersInContainersOfOneHost(t *testing.T) {
	l := newLab(t, 1, "unshare", "setpriv")
	if err := os.Chmod(filepath.Dir(filepath.Dir(l.folder)), 0o755); err != nil {
		t.Fatal(err)
	}
	h := l.hosts[0]
	merge := func(settings, transport string) *run {
		l.wantNothingLeft()
		job := words("merge-bench --chunk-size 5e6 --iter 2 --warmup-iter 0 --num-workers 2 --server-address 127.0.0.1:7000 --transport", transport)
		for node, user := range []int{60001, 60002} {
			h.start(settings, "SHUFFLEBENCH_SECRET=sesame unshare --pid --fork --mount-proc setpriv --clear-groups --regid", user, "--reuid", user,
				job, "--node-idx", node)
		}
		return h.start(settings, "SHUFFLEBENCH_SECRET=sesame", job, "--server --json -")
	}
	works := func(settings, transport string) {
		if result := merge(settings, transport).result(); result.Rows != 3_000_000 || result.Transport != transport {
			t.Errorf("%d rows over %s, want %s", result.Rows, result.Transport, transport)
		}
	}
	works("", "ipc")
	if r := merge("", "ucx"); r.status() != exit.Done {
		r.want(exit.RunFailed, "UCX_TLS")
		works("UCX_TLS=tcp", "ucx")
	}
	l.wantNothingLeft()
}

func TestADuplicateNodeIsRefusedAndTheJobGoesOn(t *testing.T) {
	l := newLab(t, 2)
	job := words(smallMerge, "--server-file job.json --num-workers 2")
	server := l.hosts[0].start(job, "--server --json -")
	twins := []*run{l.hosts[0].start(job, "--node-idx 0"), l.hosts[0].start(job, "--node-idx 0")}
	select {
	case <-twins[0].done:
		twins[0].want(exit.BadInput, "duplicate rank")
	case <-twins[1].done:
		twins[1].want(exit.BadInput, "duplicate rank")
	}
	l.hosts[1].start(job, "--node-idx 1 --how left").want(exit.BadInput, `"--how" is "left"`)
	l.hosts[1].start("sendrecv-bench --server-file job.json --node-idx 1 --num-workers 2").want(exit.BadInput, `"program" is "sendrecv-bench"`)
	l.hosts[1].start(job, "--node-idx 1")
	server.wantMerge("", "ucx", "node0", "node1")
	l.wantNothingLeft()
}

func TestAWorkersSizeGrowsNoFasterThanTheJob(t *testing.T) {
	l := newLab(t, 1)
	h := l.hosts[0]
	for _, transport := range []string{"ipc", "tcp"} {
		if result := h.start("merge-bench -c 6400 --frac-match 0.5 --iter 2 --num-workers 64 --json - --transport", transport).result(); result.Rows != 64*3200 {
			t.Errorf("64 workers merged %d rows over %s", result.Rows, transport)
		}
		measure := func(workers int) map[string]int {
			r := h.start("merge-bench -c 6400 --iter 20000 --num-workers", workers, "--transport", transport)
			pid := h.awaitWork(1)
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
			sizes := map[string]int{"descriptors": len(descriptors)}
			for _, name := range []string{"Threads", "VmRSS"} {
				_, rest, _ := strings.Cut(string(status), name+":")
				var n int
				_, _ = fmt.Sscan(rest, &n)
				sizes[name] = n
			}
			_ = syscall.Kill(pid, syscall.SIGKILL)
			r.want(exit.RunFailed)
			return sizes
		}
		few, many := measure(16), measure(64)
		t.Logf("%s: a worker of 16 has %v, and one of 64 has %v", transport, few, many)
		for name, n := range many {
			if n == 0 || n > 5*few[name] {
				t.Errorf("%s: 4 times the workers took %s from %d to %d", transport, name, few[name], n)
			}
		}
	}
	l.wantNothingLeft()
}
