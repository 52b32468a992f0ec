//go:build long

package clustertest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/report"
)

// gate gates a merge through a launcher that puts rank 0 on another host than the gate's,
// and returns a pair. Its floor is so wide that no timing decides the status.
func (l *lab) gate(before, launcher string) *report.Pair {
	l.t.Helper()
	suite := l.configure("suite.toml", "[[case]]\nbenchmark = 'merge'\ntransport = 'tcp'\nworkers = 2\nrows = 1000\nargs = '--iter 3'\n")
	l.hosts[0].start(before, "shufflebench gate", suite, "--floor 9000% --out gate --launcher", []string{launcher}).want(exit.Done)
	out := filepath.Join(l.folder, "gate")
	runs, err := report.Read(filepath.Join(out, "new.json"))
	if err != nil {
		l.t.Fatal(err)
	}
	if ranks := runs[0].Ranks; ranks[0].Host != "node1" || ranks[1].Host != "node2" {
		l.t.Errorf("it ran on %+v", ranks)
	}
	os.RemoveAll(out)
	l.wantNothingLeft()
	return runs[0].Pair
}

func TestAGateTakesTurnsUnderOpenMPI(t *testing.T) {
	l := newLab(t, 3, "mpirun", "sshd")
	l.startSSH()
	if pair := l.gate("", mpirun+" --host node1,node2"); !slices.Equal(pair.Turns, []int{1, 1, 1}) {
		t.Errorf("got %+v", pair)
	}
}

func TestAGateTakesTurnsWhereSlurmHoldsTwoJobs(t *testing.T) {
	l := newLab(t, 3, "slurmctld", "slurmd", "srun", "munged")
	l.startSlurm()
	if pair := l.gate("salloc -w node1,node2 -n 2", "srun --overlap --label"); !slices.Equal(pair.Turns, []int{1, 1, 1}) {
		t.Errorf("got %+v", pair)
	}
	if pair := l.gate("", "srun --exclusive -w node1,node2 -n {workers}"); !strings.Contains(pair.Whole, "may not hold two jobs") {
		t.Errorf("got %+v", pair)
	}
}
