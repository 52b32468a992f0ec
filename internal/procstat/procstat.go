// Package procstat reads the CPU times in /proc/stat.
package procstat

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const tick = 10 * time.Millisecond // USER_HZ

// Times adds up the time of some CPUs, or for nil of all, in a reading of /proc/stat.
// What a hypervisor took counts as busy. Both are zero where the kernel does not tell.
func Times(stat string, cpus []int) (busy, all time.Duration) {
	wanted := []string{"cpu"}
	if cpus != nil {
		wanted = nil
		for _, cpu := range cpus {
			wanted = append(wanted, fmt.Sprint("cpu", cpu))
		}
	}
	for line := range strings.Lines(stat) {
		name, counts, _ := strings.Cut(line, " ")
		if !slices.Contains(wanted, name) {
			continue
		}
		var user, nice, system, idle, iowait, irq, softirq, steal time.Duration
		if _, err := fmt.Sscan(counts, &user, &nice, &system, &idle, &iowait, &irq, &softirq, &steal); err == nil {
			used := user + nice + system + irq + softirq + steal
			busy, all = busy+used*tick, all+(used+idle+iowait)*tick
		}
	}
	return busy, all
}
