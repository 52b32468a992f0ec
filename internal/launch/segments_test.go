package launch

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/exit"
)

// newSegment makes a private segment that lasts until the test ends, at most.
func newSegment(t *testing.T) int {
	t.Helper()
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { removeSegment(id) })
	return id
}

// removeSegment reports whether the segment was still there.
func removeSegment(id int) bool {
	_, err := unix.SysvShmCtl(id, unix.IPC_RMID, nil)
	return err == nil
}

func TestAKilledWorkersSegmentIsRemovedAndNoOther(t *testing.T) {
	bystander := newSegment(t)
	o := runJob(t.Context(), Job{Workers: 2}, script{Do: "die with a segment"})
	o.want(t, exit.RunFailed, "killed")
	id, err := strconv.Atoi(strings.TrimSpace(o.stderr))
	if err != nil {
		t.Fatal(err)
	}
	if removeSegment(id) {
		t.Error("the worker's segment was left behind")
	}
	if !removeSegment(bystander) {
		t.Error("another process's segment was removed")
	}
}

func TestASegmentOfAnEarlierProcessWithTheSameIDStays(t *testing.T) {
	earlier := newSegment(t)
	removeSegments(os.Getpid(), time.Now().Add(time.Minute))
	if !removeSegment(earlier) {
		t.Error("it was removed")
	}
}
