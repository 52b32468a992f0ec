package harness

import (
	"runtime"
	"testing"
	"time"
)

func TestTheLoadMeterLeavesOutPauses(t *testing.T) {
	if machineUse().All == 0 {
		t.Skip("needs a kernel that fills /proc/stat")
	}
	burn := func() {
		for until := cpuTime() + 200*time.Millisecond; cpuTime() < until; {
			runtime.Gosched()
		}
	}
	whole, paused := loadMeter{machine: true}, loadMeter{machine: true}
	whole.resume()
	paused.resume()
	burn()
	paused.pause()
	burn()
	paused.resume()
	part, all := paused.read(), whole.read()
	// The machine's figures come in steps, and other work only adds to them.
	const half = 100 * time.Millisecond
	if part.Own < 2*half || part.Busy < half || part.All < part.Busy || all.Own-part.Own < 2*half || all.Busy-part.Busy < half {
		t.Errorf("read %+v with the pause, and %+v without", part, all)
	}
}
