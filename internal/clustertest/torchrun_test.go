//go:build long

package clustertest

import (
	"fmt"
	"testing"

	"github.com/shufflebench/shufflebench/internal/exit"
)

// torchrun starts two ranks on each host with torchrun's variables, and returns them.
func (l *lab) torchrun(master string, command ...any) (ranks []*run) {
	size := 2 * len(l.hosts)
	for rank := range size {
		variables := fmt.Sprintf("TORCHELASTIC_RUN_ID=none RANK=%d WORLD_SIZE=%d LOCAL_RANK=%d LOCAL_WORLD_SIZE=2 "+
			"GROUP_WORLD_SIZE=%d MASTER_ADDR=%s MASTER_PORT=29500", rank, size, rank%2, len(l.hosts), master)
		ranks = append(ranks, l.hosts[rank/2].start(variables, words(command...)))
	}
	return ranks
}

func TestTorchrunAcrossThreeHosts(t *testing.T) {
	l := newLab(t, 3)
	// Something else holds MASTER_PORT, as torchrun's agent does.
	agent := l.hosts[0].start("sendrecv-bench --server-only --port 29500")
	for _, c := range []struct{ master, flags string }{
		{"node0", ""}, {l.hosts[0].address, "--interface beth3"}, {"node0", "--server-file job.json"},
	} {
		ranks := l.torchrun(c.master, smallMerge, "--transport tcp --json -", c.flags)
		ranks[0].wantMerge("tcp", "tcp", twoOnEach...)
		for _, rank := range ranks[1:] {
			if rank.want(exit.Done).stdout.Len() > 0 {
				t.Errorf("a later rank printed a report: %v", rank)
			}
		}
	}
	l.hosts[1].start("sendrecv-bench --client-only -s node0:29500 -n 8 --n-iter 1").want(exit.Done)
	agent.want(exit.Done)
	l.wantNothingLeft()
}
