package doctor

import (
	"fmt"
	"os"
	"time"

	"github.com/shufflebench/shufflebench/internal/procstat"
)

const (
	// loadWindow is long enough for 30 of the kernel's steps on each CPU.
	loadWindow = 300 * time.Millisecond
	// overloaded is the share of CPU time in other hands from which times suffer. Ranks
	// wait for each other, so one that has lost its CPU holds up all.
	overloaded = 0.25
)

// measureLoad watches the CPUs that workers may use, while this program does nothing.
// The load average would count the CPUs of other jobs, and the last minute.
func measureLoad(allowed []int) finding {
	before, _ := os.ReadFile("/proc/stat")
	time.Sleep(loadWindow)
	after, _ := os.ReadFile("/proc/stat")
	return examineLoad(string(before), string(after), allowed)
}

// examineLoad takes two readings of /proc/stat.
func examineLoad(before, after string, allowed []int) finding {
	busyBefore, allBefore := procstat.Times(before, allowed)
	busyAfter, allAfter := procstat.Times(after, allowed)
	if allAfter <= allBefore {
		return finding{status: absent, subject: "load", detail: "the kernel does not tell how busy the CPUs are"}
	}
	share := float64(busyAfter-busyBefore) / float64(allAfter-allBefore)
	f := finding{
		status:  fine,
		subject: "load",
		detail:  fmt.Sprintf("other work takes %.0f%% of the allowed CPUs' time", 100*share),
	}
	if share >= overloaded {
		return f.with(warning, "the host is overloaded, so times will be long and uneven",
			"end what `top` shows, or get CPUs of your own with taskset or `srun --exclusive`")
	}
	return f
}
