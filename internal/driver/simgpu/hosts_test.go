//go:build simgpu

package simgpu

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

// standInSSH runs the command here, on the simulated machine that the host's name stands for.
const standInSSH = `#!/bin/sh
while [ "$1" != -- ]; do shift; done
case $2 in
login) export SIMGPU_INIT_ERROR=100 ;;
broken) export SIMGPU_INIT_ERROR=999 ;;
gpus*) export SIMGPU_GPUS=${2#gpus} SIMGPU_HOST=${2#gpus} ;;
esac
exec sh -c "$3"
`

// overSSH prepares a command whose --hosts are reached through standInSSH.
func overSSH(t *testing.T, line string) *process {
	t.Helper()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "ssh"), []byte(standInSSH), 0o700); err != nil {
		t.Fatal(err)
	}
	p := command(t, "", line+" --listen-address 127.0.0.1 --transport tcp --json -")
	p.Env = append(p.Env, "PATH="+folder+":"+bin+":"+os.Getenv("PATH"))
	return p
}

func gpusUsed(run report.Run) int {
	var uuids []string
	for _, rank := range run.Ranks {
		uuids = append(uuids, rank.UUID)
	}
	slices.Sort(uuids)
	return len(slices.Compact(uuids))
}

func TestHostsUseEveryGPUUnlessToldOtherwise(t *testing.T) {
	const (
		merge    = "merge-bench -c 1000 --iter 1 --warmup-iter 0 "
		allToAll = "sendrecv-bench --pattern alltoall -n 1kB --n-iter 1 --n-warmup-iter 0 "
		hosts    = " --hosts login,gpus2,gpus3"
	)
	for _, c := range []struct {
		line, engine  string
		workers, gpus int
	}{
		{merge + hosts, "gpu", 5, 5},
		{merge + "--hosts gpus3,gpus3,gpus1", "gpu", 4, 4},
		{allToAll + "-o rmm" + hosts, "gpu", 5, 5},
		{merge + "--devs 1" + hosts, "gpu", 2, 2},
		{merge + "--chunks-per-dev 2" + hosts, "gpu", 4, 2},
		{merge + "--num-workers 2" + hosts, "gpu", 2, 2},
		{merge + "--type cpu" + hosts, "cpu", 2, 0},
		{allToAll + hosts, "cpu", 2, 0},
	} {
		run := overSSH(t, c.line).result()
		if run.Type != c.engine || run.Workers != c.workers || c.gpus > 0 && gpusUsed(run) != c.gpus {
			t.Errorf("%s: %d workers on the %s: %+v", c.line, run.Workers, run.Type, run.Ranks)
		}
	}
}

func TestAHostThatCannotTakePartIsNamed(t *testing.T) {
	overSSH(t, "merge-bench --hosts login,gpus2,broken").ends(4, "[broken]", "--type cpu")
	overSSH(t, "merge-bench --type gpu --hosts login,gpus2,login").ends(2, "[login]", "needs a GPU")
	overSSH(t, "merge-bench --hosts login,gpus2,login").ends(2, "rank 2", "has none")
}
