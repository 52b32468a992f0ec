package slab

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

const (
	peerVariable = "SLAB_TEST_PEER"
	peerMark     = 0x5a
)

func TestMain(m *testing.M) {
	if os.Getenv(peerVariable) == "" {
		os.Exit(m.Run())
	}
	if err := markAsPeer(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// markAsPeer imports the slab on standard input and overwrites its last byte.
func markAsPeer() error {
	var h Handle
	if _, err := io.ReadFull(os.Stdin, h[:]); err != nil {
		return err
	}
	if !h.OnDevice() {
		m, err := Import(h, 3, nil)
		if err != nil {
			return err
		}
		m.Bytes()[h.Size()-1] = peerMark
		return m.Close()
	}
	d, err := cuda.Open(0)
	if err != nil {
		return err
	}
	m, err := Import(h, -1, d)
	if err != nil {
		return err
	}
	return errors.Join(d.Stream().Fill(m.Address()+uintptr(h.Size()-1), peerMark, 1), d.Stream().Sync(), m.Close(),
		d.Close())
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newSlab(t *testing.T, kind Kind, d *cuda.Device, size int64) *Slab {
	t.Helper()
	s, err := New(kind, d, size, false)
	check(t, err)
	t.Cleanup(func() { check(t, s.Free()) })
	return s
}

func runPeer(t *testing.T, s *Slab) {
	t.Helper()
	h, file, err := s.Export()
	check(t, err)
	peer := exec.CommandContext(t.Context(), "/proc/self/exe")
	peer.Env, peer.Stdin = append(os.Environ(), peerVariable+"=1"), bytes.NewReader(h[:])
	if file >= 0 {
		copied, err := unix.Dup(file)
		check(t, err)
		peer.ExtraFiles = []*os.File{os.NewFile(uintptr(copied), "slab")}
		defer peer.ExtraFiles[0].Close()
	}
	if output, err := peer.CombinedOutput(); err != nil {
		t.Fatalf("the peer: %v: %s", err, output)
	}
}

func TestAnotherProcessMapsAHostSlab(t *testing.T) {
	for _, size := range []int64{1, 5000, 3*HugePageBytes + 1} {
		s := newSlab(t, Host, nil, size)
		runPeer(t, s)
		if got := s.Bytes()[size-1]; got != peerMark {
			t.Errorf("the last of %d bytes is %#x", size, got)
		}
	}
}

func TestGPUAndPinnedSlabsAreMappedByAnotherProcess(t *testing.T) {
	d := cudatest.Device(t)
	gpu, pinned := newSlab(t, GPU, d, 5001), newSlab(t, Pinned, d, 5001)
	check(t, d.Stream().Fill(gpu.Address(), 0, 5001), d.Stream().Sync())
	runPeer(t, gpu)
	runPeer(t, pinned)
	check(t, d.Stream().Copy(pinned.Address(), gpu.Address()+4999, 2), d.Stream().Sync())
	if b := pinned.Bytes(); b[0] != 0 || b[1] != peerMark || b[5000] != peerMark {
		t.Errorf("the GPU slab ends in %x and the pinned one in %x", b[:2], b[5000])
	}

	h, _, err := gpu.Export()
	check(t, err)
	own, err := Import(h, -1, d)
	check(t, err)
	if own.Address() != gpu.Address() {
		t.Error("the exporting process sees its slab at another address")
	}
	check(t, own.Close())
	if managed := newSlab(t, Managed, d, 100); managed.Shareable() {
		t.Error("managed memory claims to be shareable")
	}
}

func TestHostSlabHasAllItsPages(t *testing.T) {
	const size = 2*HugePageBytes + 12345
	var status unix.Stat_t
	check(t, unix.Fstat(newSlab(t, Host, nil, size).file, &status))
	if status.Blocks*512 < size {
		t.Errorf("only %d of %d bytes exist", status.Blocks*512, size)
	}
}

func TestLimitOnFileSizeOnlyStopsSharing(t *testing.T) {
	var limit unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	defer func() { check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit)) }()
	s := newSlab(t, Host, nil, 4<<20)
	s.Bytes()[4<<20-1] = 1
	if _, _, err := s.Export(); s.Shareable() || err == nil {
		t.Error("private memory was offered to peers")
	}
}

func TestImportRefusesAShortFile(t *testing.T) {
	h, _, err := newSlab(t, Host, nil, 1<<20).Export()
	_, short, shortErr := newSlab(t, Host, nil, 4096).Export()
	check(t, err, shortErr)
	if _, err := Import(h, short, nil); err == nil {
		t.Error("mapped past the end of a file, where a read is a SIGBUS")
	}
}

func TestFindAndFree(t *testing.T) {
	s, other := newSlab(t, Host, nil, 1000), newSlab(t, Host, nil, 1000)
	for _, c := range []struct {
		offset, n int64
		found     bool
	}{{0, 1000, true}, {999, 1, true}, {999, 2, false}, {1000, 0, false}, {-1, 1, false}} {
		got, offset := Find(s.Address()+uintptr(c.offset), c.n)
		if c.found && (got != s || offset != c.offset) || !c.found && got != nil {
			t.Errorf("%d bytes at %d: found %v at %d", c.n, c.offset, got != nil, offset)
		}
	}
	before := Frees()
	_, _, err := s.Export()
	check(t, err, s.Free(), s.Free(), other.Free())
	if got, _ := Find(s.Address(), 1); got != nil || !s.Freed() || Frees() != before+1 {
		t.Errorf("after Free: found %v, freed %v, %d exported slabs freed", got != nil, s.Freed(), Frees()-before)
	}
}
