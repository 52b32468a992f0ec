package harness

import (
	"bufio"
	"fmt"
	"os"
	"time"
)

// cpuUse is CPU time on one machine.
type cpuUse struct {
	// All is the time that passed on all its CPUs together, and Busy the part
	// of it that was not idle, a hypervisor's share included.
	All, Busy time.Duration
	// Own is what this process used.
	Own time.Duration
}

// A loadMeter adds up the use of a machine's CPUs while its launch is awake, so
// that the other side of a gate does not count as a neighbour.
type loadMeter struct {
	// machine is set on one rank of each host. The others read only their own use.
	machine      bool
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
	use.Own = cpuTime()
	return use
}

// machineUse returns zeros where the kernel does not tell.
func machineUse() cpuUse {
	const tick = 10 * time.Millisecond // USER_HZ
	file, err := os.Open("/proc/stat")
	if err != nil {
		return cpuUse{}
	}
	defer file.Close()
	var user, nice, system, idle, iowait, irq, softirq, steal time.Duration
	if _, err := fmt.Fscanf(bufio.NewReader(file), "cpu %d %d %d %d %d %d %d %d",
		&user, &nice, &system, &idle, &iowait, &irq, &softirq, &steal); err != nil {
		return cpuUse{}
	}
	busy := user + nice + system + irq + softirq + steal
	return cpuUse{All: (busy + idle + iowait) * tick, Busy: busy * tick}
}
