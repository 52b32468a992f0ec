package harness

import (
	"os"
	"time"

	"github.com/shufflebench/shufflebench/internal/procstat"
)

// cpuUse is CPU time on one machine.
type cpuUse struct {
	// All is the time that passed on all its CPUs together, and Busy the part
	// of it that was not idle, a hypervisor's share included.
	All, Busy time.Duration
	// Own is what this rank used.
	Own time.Duration
}

// A loadMeter adds up the use of a machine's CPUs while its launch is awake, so
// that the other side of a gate does not count as a neighbour.
type loadMeter struct {
	// machine is set on one rank of each host. The others read only their own use.
	machine bool
	// children is [Setup.ChildrenCPU].
	children     func() time.Duration
	total, since cpuUse
}

func (m *loadMeter) resume() { m.since = m.now() }

func (m *loadMeter) pause() { m.total = m.read() }

// read returns the use so far. The meter must be running.
func (m *loadMeter) read() cpuUse {
	now := m.now()
	return cpuUse{
		All:  m.total.All + now.All - m.since.All,
		Busy: m.total.Busy + now.Busy - m.since.Busy,
		Own:  m.total.Own + now.Own - m.since.Own,
	}
}

func (m *loadMeter) now() (use cpuUse) {
	if m.machine {
		use = machineUse()
	}
	use.Own = m.own()
	return use
}

// own returns the CPU time of this process, and of the children that do its work.
func (m *loadMeter) own() time.Duration {
	if m.children == nil {
		return cpuTime()
	}
	return cpuTime() + m.children()
}

// machineUse returns zeros where the kernel does not tell.
func machineUse() cpuUse {
	stat, _ := os.ReadFile("/proc/stat")
	busy, all := procstat.Times(string(stat), nil)
	return cpuUse{All: all, Busy: busy}
}
