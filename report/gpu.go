package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report/internal/units"
)

// A GPU is what NVML told of one GPU, or MIG instance, at the start and the end of the
// timed iterations. Fields that could not be read are zero.
type GPU struct {
	// UUID is that of the ranks on it.
	UUID string `json:"uuid"`
	// SMMHz and MemoryMHz are the clocks of the multiprocessors and the memory, each
	// the lower of the two readings. The others are the highest that the card can do.
	SMMHz        int `json:"sm_mhz,omitempty"`
	MaxSMMHz     int `json:"max_sm_mhz,omitempty"`
	MemoryMHz    int `json:"memory_mhz,omitempty"`
	MaxMemoryMHz int `json:"max_memory_mhz,omitempty"`
	// WatchedNS is the time between the readings, and ThrottledNS the part of it in which
	// the power limit or the temperature, whichever took longer, held the clocks down.
	WatchedNS   int64 `json:"watched_ns,omitempty"`
	ThrottledNS int64 `json:"throttled_ns,omitempty"`
	// ThrottledBy lists the causes that were seen: "hardware slowdown", "power limit",
	// "sync boost" and "temperature".
	ThrottledBy []string `json:"throttled_by,omitempty"`
	// OtherPrograms counts the compute processes on the GPU beside the workers and the
	// other side of a gate. It is nil when NVML's list cannot be trusted.
	OtherPrograms *int `json:"other_programs,omitempty"`
}

// worstOf returns the readings of a GPU over the runs of a sweep: the lowest
// clocks, all the throttling and the most programs.
func worstOf(runs []Run, uuid string) GPU {
	lower := func(a, b int) int {
		if a == 0 || b == 0 {
			return a + b
		}
		return min(a, b)
	}
	var all GPU
	for _, run := range runs {
		for _, g := range run.GPUs {
			if g.UUID != uuid {
				continue
			}
			all.SMMHz, all.MemoryMHz = lower(all.SMMHz, g.SMMHz), lower(all.MemoryMHz, g.MemoryMHz)
			all.MaxSMMHz, all.MaxMemoryMHz = max(all.MaxSMMHz, g.MaxSMMHz), max(all.MaxMemoryMHz, g.MaxMemoryMHz)
			all.WatchedNS, all.ThrottledNS = all.WatchedNS+g.WatchedNS, all.ThrottledNS+g.ThrottledNS
			all.ThrottledBy = append(all.ThrottledBy, g.ThrottledBy...)
			if g.OtherPrograms != nil && (all.OtherPrograms == nil || *g.OtherPrograms > *all.OtherPrograms) {
				all.OtherPrograms = g.OtherPrograms
			}
		}
	}
	slices.Sort(all.ThrottledBy)
	all.ThrottledBy = slices.Compact(all.ThrottledBy)
	return all
}

// state words the readings in one line, which is empty when there are none.
func (g GPU) state() string {
	clock := func(name string, now, most int) string {
		switch {
		case now == 0:
			return ""
		case now < most:
			return fmt.Sprintf("%s %s of %s MHz", name, units.Count(int64(now)), units.Count(int64(most)))
		}
		return fmt.Sprintf("%s %s MHz", name, units.Count(int64(now)))
	}
	var throttling, others string
	switch causes := "(" + strings.Join(g.ThrottledBy, ", ") + ")"; {
	case g.ThrottledNS > 0 && g.WatchedNS > 0:
		share := float64(g.ThrottledNS) / float64(g.WatchedNS)
		throttling = "throttled " + units.Percent(share) + " of the time " + causes
	case len(g.ThrottledBy) > 0:
		throttling = "throttled " + causes
	case g.WatchedNS > 0:
		throttling = "not throttled"
	}
	switch {
	case g.OtherPrograms == nil:
	case *g.OtherPrograms == 0:
		others = "no other program seen"
	default:
		others = units.Plural(*g.OtherPrograms, "other program")
	}
	return list(clock("SM", g.SMMHz, g.MaxSMMHz), clock("memory", g.MemoryMHz, g.MaxMemoryMHz), throttling, others)
}
