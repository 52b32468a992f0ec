package nvml

import (
	"time"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

// A Reading is the state of a GPU at one moment. What NVML does not tell is zero.
type Reading struct {
	// The clocks of the multiprocessors and of the memory, and the highest they can be.
	SMMHz, MaxSMMHz, MemoryMHz, MaxMemoryMHz int
	// Throttling holds what keeps the clocks down now.
	Throttling []Cause
	// Throttled is how long each cause has kept them down since the driver was loaded.
	// The driver counts this only for PowerLimit and Temperature.
	Throttled map[Cause]time.Duration
	// Processes counts the compute processes that hold memory on the GPU, the caller
	// included. Inside a container NVML may list only some of them, or none.
	Processes int
}

// A Cause is a reason for which a GPU runs slower than it was set to. Being idle is
// none, nor are clocks that an administrator chose.
type Cause string

// The causes.
const (
	PowerLimit  Cause = "power limit"
	Temperature Cause = "temperature"
	Hardware    Cause = "hardware slowdown" // halves the clocks or worse; heat or the power supply set it off
	SyncBoost   Cause = "sync boost"        // held to the slowest GPU of a group
)

// causes lists the bits of nvmlClocksThrottleReasons that stand for each cause.
var causes = []struct {
	Cause
	bits uint64
}{
	{PowerLimit, 0x4},          // SwPowerCap
	{Temperature, 0x20 | 0x40}, // SwThermalSlowdown, HwThermalSlowdown
	{Hardware, 0x8 | 0x80},     // HwSlowdown, HwPowerBrakeSlowdown
	{SyncBoost, 0x10},
}

// policies holds the nvmlPerfPolicyType_t of the causes that have a counter.
var policies = map[Cause]uintptr{PowerLimit: 0, Temperature: 1}

// Values of nvmlClockType_t.
const (
	clockSM     = 1
	clockMemory = 2
)

// Read takes a reading. What changes fastest once the work has ended comes first.
func (d *Device) Read() Reading {
	return Reading{
		SMMHz:        d.clock(getClock, clockSM),
		Throttling:   d.throttling(),
		MemoryMHz:    d.clock(getClock, clockMemory),
		Throttled:    d.throttled(),
		MaxSMMHz:     d.clock(getMaxClock, clockSM),
		MaxMemoryMHz: d.clock(getMaxClock, clockMemory),
		Processes:    d.processes(),
	}
}

func (d *Device) clock(get native.Function, kind uintptr) int {
	var mhz uint32
	if call(get, d.card, kind, uintptr(unsafe.Pointer(&mhz))) != success {
		return 0
	}
	return int(mhz)
}

func (d *Device) throttling() (active []Cause) {
	var bits uint64
	if call(getThrottleReasons, d.card, uintptr(unsafe.Pointer(&bits))) != success {
		return nil
	}
	for _, c := range causes {
		if bits&c.bits != 0 {
			active = append(active, c.Cause)
		}
	}
	return active
}

func (d *Device) throttled() map[Cause]time.Duration {
	times := map[Cause]time.Duration{}
	for cause, policy := range policies {
		var violation struct{ referenceMicroseconds, nanoseconds uint64 } // nvmlViolationTime_t
		if call(getViolationStatus, d.card, policy, uintptr(unsafe.Pointer(&violation))) == success {
			times[cause] = time.Duration(violation.nanoseconds)
		}
	}
	return times
}

// processInfo is nvmlProcessInfo_v2_t.
type processInfo struct {
	_         uint32 // the ID, which is the host's or the container's, depending on the driver
	usedBytes uint64 // all ones when not known
	_, _      uint32 // the MIG instance
}

func (d *Device) processes() (n int) {
	// Processes may start between the call that gives their number and the next.
	for room, tries := uint32(64), 0; tries < 3; tries++ {
		// Twice the room, since some builds of driver 535 write longer entries.
		infos, count := make([]processInfo, 2*room), room
		switch call(getProcesses, d.handle, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&infos[0]))) {
		case insufficientSize:
			room = 2 * max(count, room)
			continue
		case success:
			for _, info := range infos[:min(count, room)] {
				// A worker of another GPU that has mapped this one's memory can be listed with none.
				if info.usedBytes > 0 {
					n++
				}
			}
		}
		break
	}
	return n
}
