package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/driver/nccl"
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
	t.Setenv("NCCL_HOSTID", "test")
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
		s := &setup{group: g, rankInfos: []rankInfo{{GPU: "GPU-a"}, {GPU: "GPU-b"}, {GPU: "GPU-a"}}}
		hellos := []ncclHello{{ID: make([]byte, len(nccl.ID{}))}, {}, {}}
		if err := fmt.Sprint(checkNCCLHellos(s, hellos)); !strings.Contains(err, "ranks 0 and 2 share GPU-a") || !strings.Contains(err, shareGPUVariable) {
			return errors.New(err)
		}
		hellos[2].HostID = "elsewhere"
		return checkNCCLHellos(s, hellos)
	})
	if err := errors.Join(err...); err != nil {
		t.Error(err)
	}
}

func TestNCCLRefusesTwoRanksOnOneGPU(t *testing.T) {
	requireNCCL(t, trial{})
	t.Setenv(shareGPUVariable, "")
	o := Options{Name: NCCL, Device: (*memory.Device)(cudatest.Device(t))}
	for rank, err := range withTransport(2, testTimeout, func(group.Rank) Options { return o }, func(*rig) error { return nil }) {
		if !strings.Contains(fmt.Sprint(err), "one rank per GPU") {
			t.Errorf("rank %d: got %v", rank, err)
		}
	}
}

func TestNCCLOnGPUFailsWhenLengthsDisagree(t *testing.T) {
	requireNCCL(t, trial{})
	tr := trial{Subject: "nccl", Ranks: 2, Processes: true, GPU: true, Sources: []source{gpuPooled}, Scenarios: []string{"sent too little"}}
	if err := tr.run(); !strings.Contains(fmt.Sprint(err), "was expected") {
		t.Errorf("got %v", err)
	}
}

const silentRankVariable = "TEST_SILENT_NCCL_RANK"

// withNCCL joins a group of two and runs body with an open transport.
func withNCCL(address string, rank group.Rank, device *memory.Device, body func(*group.Group, Transport) error) error {
	g, err := group.Join(context.Background(), group.JoinOptions{Address: address, Rank: rank, Timeout: testTimeout})
	if err != nil {
		return err
	}
	defer g.Close()
	tr, err := Open(g, Options{Name: NCCL, Device: device})
	if err != nil {
		return err
	}
	return errors.Join(body(g, tr), tr.Close())
}

// silentNCCLRank, in a process started for it, connects and then sends nothing.
// It stays until its input closes, so that NCCL sees no failure.
func silentNCCLRank() {
	address := os.Getenv(silentRankVariable)
	if address == "" {
		return
	}
	device, err := memory.OpenDevice(0)
	if err == nil {
		err = withNCCL(address, 1, device, func(*group.Group, Transport) error {
			_, err := io.ReadAll(os.Stdin)
			return err
		})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(0)
}

// The test is itself the waiting rank, because a launcher would kill a worker
// whether or not its kernel had ended.
func TestNCCLKernelLeavesTheGPUAtTheDeadline(t *testing.T) {
	requireNCCL(t, trial{})
	device := (*memory.Device)(cudatest.Device(t))
	pool, err := memory.NewPool(memory.Options{Kind: memory.GPU, Device: device})
	if err != nil {
		t.Fatal(err)
	}
	buffer, err := pool.Allocate(1 << 20)
	coordinator, listenErr := group.Listen(group.ListenOptions{Size: 2, Timeout: 5 * time.Second, Patience: testTimeout})
	if err = errors.Join(err, listenErr); err != nil {
		t.Fatal(err)
	}
	silent := exec.CommandContext(t.Context(), "/proc/self/exe")
	silent.Env, silent.Stderr = append(os.Environ(), silentRankVariable+"="+coordinator.Address()), os.Stderr
	input, err := silent.StdinPipe()
	if err = errors.Join(err, silent.Start()); err != nil {
		t.Fatal(err)
	}
	err = withNCCL(coordinator.Address(), 0, device, func(_ *group.Group, tr Transport) error {
		err := tr.Exchange(nil, []Message{{Peer: 1, Buffer: buffer}})
		if !strings.Contains(fmt.Sprint(err), "no progress") || errors.Is(err, errNCCLStuck) {
			return fmt.Errorf("want a deadline and a clean abort, got: %w", err)
		}
		return nil
	})
	if err = errors.Join(err, input.Close(), silent.Wait(), pool.Close()); err != nil || coordinator.Wait() == nil {
		t.Errorf("got %v, and the job ended with %v", err, coordinator.Wait())
	}
}
