package transport

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/nccl"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// requireNCCL also lets the ranks that the test starts share its one GPU.
func requireNCCL(t *testing.T, _ trial) {
	t.Helper()
	cudatest.Require(t)
	if _, err := nccl.Version(); err != nil {
		cudatest.Missing(t, "NCCL", err)
	}
	t.Setenv(shareGPUVariable, "1")
}

func TestNCCLWithHostBuffersOnlyFailsInOneLineOnEveryRank(t *testing.T) {
	want := "NCCL needs a GPU"
	if _, err := nccl.Version(); err != nil {
		want = "NCCL is not installed"
	}
	options := func(group.Rank) Options { return Options{Name: NCCL} }
	for rank, err := range withTransport(3, testTimeout, options, func(*rig) error { return nil }) {
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "\n") {
			t.Errorf("rank %d: got %q, want %q", rank, text, want)
		}
	}
}

func TestNCCLExplainsRanksOnOneCard(t *testing.T) {
	err := inGoroutines(3, testTimeout, func(g *group.Group) error {
		s := &setup{group: g, sites: []site{{GPU: "GPU-a"}, {GPU: "GPU-b"}, {GPU: "GPU-a"}}}
		cards := []ncclCard{{ID: make([]byte, len(nccl.ID{}))}, {}, {}}
		if err := fmt.Sprint(checkNCCLCards(s, cards)); !strings.Contains(err, "ranks 0 and 2 share GPU-a") || !strings.Contains(err, shareGPUVariable) {
			return errors.New(err)
		}
		cards[2].HostID = "elsewhere"
		return checkNCCLCards(s, cards)
	})
	if err := errors.Join(err...); err != nil {
		t.Error(err)
	}
}

func TestNCCLRefusesTwoRanksOnOneGPU(t *testing.T) {
	requireNCCL(t, trial{})
	t.Setenv(shareGPUVariable, "")
	err := trial{Subject: "nccl", Ranks: 2, Processes: true, GPU: true}.run()
	if !strings.Contains(fmt.Sprint(err), "one rank per GPU") {
		t.Errorf("got %v", err)
	}
}

func TestNCCLOnGPUFailsWhenLengthsDisagree(t *testing.T) {
	requireNCCL(t, trial{})
	tr := trial{Subject: "nccl", Ranks: 2, Processes: true, GPU: true, Sources: []source{gpuPooled}, Scenarios: []string{"sent too little"}}
	if err := tr.run(); !strings.Contains(fmt.Sprint(err), "was expected") {
		t.Errorf("got %v", err)
	}
}
