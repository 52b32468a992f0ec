//go:build long

package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/report"
)

// A fabric is a value of --transport, and what it must use within and between hosts.
type fabric struct{ name, within, between string }

var fabrics = []fabric{{"tcp", "tcp", "tcp"}, {"ucx", "ucx", "ucx"}, {"auto", "ipc", "ucx"}}

// merge returns the command of a small merge over the fabric.
func (f fabric) merge() string { return smallMerge + " --transport " + f.name }

const mpirun = "mpirun --mca oob_tcp_if_include beth3 --bind-to none"

var twoOnEach = []string{"node0", "node0", "node1", "node1", "node2", "node2"}

func TestTheManualFormAcrossThreeHosts(t *testing.T) {
	l := newLab(t, 3)
	for _, f := range fabrics {
		server, nodes := l.manual(f.merge(), 2, l.hosts, nil)
		server.wantMerge(f.within, f.between, twoOnEach...)
		for _, node := range nodes {
			if node.want(exit.Done).stdout.Len() > 0 {
				t.Errorf("a node printed a report: %v", node)
			}
		}
		l.wantNothingLeft()
	}
}

func TestOpenMPIAcrossThreeHosts(t *testing.T) {
	l := newLab(t, 3, "mpirun", "sshd")
	l.startSSH()
	const everywhere = mpirun + " --host node0:2,node1:2,node2:2"
	for _, f := range fabrics {
		result := l.hosts[0].start(everywhere, f.merge(), "--server-file job.json --json -").wantMerge(f.within, f.between, twoOnEach...)
		if !slices.Equal(result.Command[:4], words("mpirun -n 6 merge-bench")) {
			t.Errorf("the run would be repeated by %q", result.Command)
		}
	}
	l.hosts[0].start(everywhere, smallMerge, "--server-address node0:7000 --json -").
		want(exit.Done, "this job is open").wantMerge("ipc", "ucx", twoOnEach...)

	printed := l.hosts[0].start(everywhere, smallMerge, "--server-file job.json").want(exit.Done).stdout.String()
	for _, phrase := range []string{"\n within a host ", "\n between hosts "} {
		if strings.Count(printed, phrase) != 1 {
			t.Errorf("want one report that has the line %q:\n%s", phrase, printed)
		}
	}

	pingPong := l.hosts[0].start(mpirun, "--host node1,node2 sendrecv-bench -n 1MiB --n-iter 5 --server-file job.json --json -").result()
	if pingPong.Links[0].Medium != report.Network || len(pingPong.WallNS) != 5 {
		t.Errorf("send/recv took %d samples over %+v", len(pingPong.WallNS), pingPong.Links)
	}
	l.wantNothingLeft()

	endless := l.hosts[0].start(everywhere, smallMerge, "--iter 100000 --server-file job.json")
	l.hosts[2].signalAtWork(5, syscall.SIGKILL)
	if endless.status() == exit.Done || !strings.Contains(endless.stderr.String(), "merge-bench: rank 5 on node2, phase") {
		t.Errorf("after killing rank 5: %v", endless)
	}
	l.wantNothingLeft()
}

// signalAtWork waits until a rank is timing iterations, and signals it.
func (h *host) signalAtWork(rank int, signal syscall.Signal) {
	h.lab.t.Helper()
	if err := syscall.Kill(h.awaitWork(rank), signal); err != nil {
		h.lab.t.Fatal(err)
	}
}

// awaitWork returns the process of a rank once it is timing iterations, which
// shows as CPU time.
func (h *host) awaitWork(rank int) int {
	h.lab.t.Helper()
	pid := h.worker(rank)
	h.lab.await(fmt.Sprintf("rank %d is at work", rank), func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		var userTicks, systemTicks int
		if fields := strings.Fields(string(stat)); len(fields) > 14 {
			_, _ = fmt.Sscan(fields[13]+" "+fields[14], &userTicks, &systemTicks)
		}
		return userTicks+systemTicks >= 20
	})
	return pid
}

func TestRanksThatWouldEachRunAloneOrDisagreeAreRefused(t *testing.T) {
	h := newLab(t, 1, "mpirun").hosts[0]
	const here = mpirun + " --oversubscribe"
	for phrase, ranks := range map[string]string{
		"each would run a job of its own": "-n 2 " + smallMerge,
		`its "--seed" is "7"`:             fmt.Sprintf("-n 1 %[1]s --server-file job.json : -n 1 %[1]s --server-file job.json --seed 7", smallMerge),
	} {
		if r := h.start(here, ranks); r.status() != exit.BadInput || !strings.Contains(r.stderr.String(), phrase) {
			t.Errorf("want a refusal with %q: %v", phrase, r)
		}
		h.lab.wantNothingLeft()
	}
}

func TestSSHAcrossThreeHosts(t *testing.T) {
	l := newLab(t, 3, "sshd")
	l.startSSH()
	const hosts = "--hosts node1,node0,node1,node2 --chunks-per-dev 2"
	for _, f := range fabrics {
		l.hosts[0].start(f.merge(), hosts, "--json -").wantMerge(f.within, f.between, twoOnEach...)
	}
	if result := l.hosts[0].start("sendrecv-bench -n 64KiB --n-iter 5 --hosts node0,node1,node2 --json -").result(); result.Links[0].Medium != report.Network {
		t.Errorf("send/recv crossed %+v", result.Links)
	}
	l.wantNothingLeft()

	// Paths and column names reach the other hosts as they were typed.
	table, column := "it's $(a) `table`; *.csv", "the key's $name"
	if err := os.WriteFile(filepath.Join(l.folder, table), []byte(column+",v\n1,2\n2,3\n2,4\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if result := l.hosts[0].start("merge-bench --iter 1 --json -", hosts, []string{"--left", table, "--right", table, "--on", column}).result(); result.Rows != 5 {
		t.Errorf("%d rows, want 5", result.Rows)
	}
	l.hosts[0].start("merge-bench", hosts, []string{"--left", table, "--right", table, "--on", "nosuch"}).want(exit.BadInput, "[node1]", "nosuch", column)
	os.Remove(filepath.Join(l.folder, table))

	l.hosts[0].start(smallMerge, "--hosts node0,node1,"+l.hosts[2].address).want(exit.RunFailed, "ssh to 10.77.0.3", "Host key verification failed")
	l.wantNothingLeft()
}

func TestAJobOverSSHEndsOnEveryHost(t *testing.T) {
	l := newLab(t, 4, "sshd")
	l.startSSH()
	const secret = "correct-horse"
	start := func() *run {
		r := l.hosts[3].start("SHUFFLEBENCH_SECRET="+secret, smallMerge, "--iter 100000 --hosts node0,node1,node2 --json result.json")
		l.hosts[2].awaitWork(1)
		return r
	}
	signalDriver := func(signal syscall.Signal) {
		if err := syscall.Kill(l.hosts[3].processes("")[0], signal); err != nil {
			t.Fatal(err)
		}
	}

	r := start()
	for _, h := range l.hosts {
		if lines := h.shell("cat /proc/[0-9]*/cmdline || true"); strings.Contains(lines, secret) || !strings.Contains(lines, "merge-bench") {
			t.Errorf("the command lines on %s are %q", h.name, lines)
		}
	}
	l.hosts[2].signalAtWork(1, syscall.SIGKILL)
	r.want(exit.RunFailed, "rank 1 on node2, phase")
	l.wantNothingLeft()

	r = start()
	signalDriver(syscall.SIGINT)
	r.want(exit.Interrupted)
	l.wantNothingLeft()

	start()
	signalDriver(syscall.SIGKILL)
	l.wantNothingLeft()
}

func TestSlurmAcrossThreeHosts(t *testing.T) {
	l := newLab(t, 3, "slurmctld", "slurmd", "srun", "munged")
	l.startSlurm()
	const srun = "srun --kill-on-bad-exit"
	login := l.hosts[0]
	for _, f := range fabrics {
		login.start(srun, "-N 3 --ntasks-per-node 2", f.merge(), "--server-file job.json --json -").wantMerge(f.within, f.between, twoOnEach...)
	}
	login.start(srun, "-w node1 -n 3", smallMerge, "--server-file job.json --json -").wantMerge("ipc", "", "node1", "node1", "node1")
	login.start("srun -n 2", smallMerge).want(exit.BadInput, "each would run a job of its own")

	// A batch script has SLURM_NTASKS, yet runs a plain command only once.
	script := fmt.Sprintf("%[1]s --num-workers 2 --json plain.json && %[2]s %[1]s --server-file job.json --json step.json",
		smallMerge, srun+" --cpus-per-task 2")
	login.start("sbatch --wait -N 2 -n 4 --cpus-per-task 2 --output /dev/null --wrap", []string{script}).
		want(exit.Done)
	for file, workers := range map[string]int{"plain.json": 2, "step.json": 4} {
		runs, err := report.Read(filepath.Join(l.folder, file))
		if err != nil || runs[0].Workers != workers || runs[0].Rows != mergedRows(workers) {
			t.Errorf("%s: %v, %+v", file, err, runs)
		}
		os.Remove(filepath.Join(l.folder, file))
	}
	l.wantNothingLeft()

	cancelled := login.start(srun, "-N 3 --job-name endless", smallMerge, "--iter 100000 --server-file job.json")
	l.hosts[2].awaitWork(2)
	login.shell("scancel --name endless")
	if cancelled.status() == exit.Done || cancelled.stdout.Len() > 0 {
		t.Errorf("after scancel: %v", cancelled)
	}
	l.wantNothingLeft()
}
