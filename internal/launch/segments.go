package launch

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// removeSegments removes the private System V segments that a dead worker made. UCX marks
// each for removal only after attaching it, so a worker killed in between would leave it
// until the host restarts.
func removeSegments(pid int, started time.Time) {
	// An older segment is that of an earlier process with this ID. The kernel stamps
	// segments by a clock that may lag a tick.
	oldest := started.Add(-time.Second).Unix()
	table, _ := os.ReadFile("/proc/sysvipc/shm")
	for line := range strings.Lines(string(table)) {
		var key, id int
		if _, err := fmt.Sscan(line, &key, &id); err != nil || key != unix.IPC_PRIVATE {
			continue
		}
		var segment unix.SysvShmDesc
		_, err := unix.SysvShmCtl(id, unix.IPC_STAT, &segment)
		if err == nil && int(segment.Cpid) == pid && segment.Ctime >= oldest {
			_, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) // the job's own error matters more
		}
	}
}
