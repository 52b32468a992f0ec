package harness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/driver/nvml"
	"github.com/shufflebench/shufflebench/report"
)

// A gpuWatch reads a GPU through NVML just before and just after a timed loop, and
// never during it. The driver's counters of throttled time cover what lies between.
//
// Only the first rank on each GPU has a device, since starting NVML is slow and
// takes locks that all of a host's processes share.
type gpuWatch struct {
	device *nvml.Device
	before nvml.Reading
	began  time.Time
	gpuAccount
}

// A gpuAccount is what NVML told a rank.
type gpuAccount struct {
	Driver string
	// Wiring holds the interconnect to each other GPU of the job on this machine, by UUID.
	Wiring map[string]string
	// GPU and Warnings are about the last loop.
	GPU      *report.GPU
	Warnings []string
}

// openWatch does nothing where NVML is absent or refuses.
func (r *Rank) openWatch() {
	mine := r.self()
	if slices.ContainsFunc(r.ranks[:r.Group.Rank()], func(s rankInfo) bool { return s.GPU.UUID == mine.GPU.UUID }) {
		return
	}
	w := &r.watch
	w.Driver, _ = nvml.DriverVersion()
	if w.device, _ = nvml.Open(mine.GPU.UUID); w.device == nil {
		return
	}
	w.Wiring = map[string]string{}
	for _, s := range r.ranks {
		if _, asked := w.Wiring[s.GPU.UUID]; asked || s.Machine != mine.Machine || s.GPU.UUID == mine.GPU.UUID {
			continue
		}
		w.Wiring[s.GPU.UUID] = ""
		if peer, err := nvml.Open(s.GPU.UUID); err == nil { // a control group may hide it
			w.Wiring[s.GPU.UUID] = w.device.Interconnect(peer)
		}
	}
}

// watched runs a timed loop between two readings of the GPUs, which the next Describe
// reports. The loop must end in a collective call. It is collective.
func (r *Rank) watched(loop func() error) error {
	if err := r.startWatch(); err != nil {
		return err
	}
	if err := loop(); err != nil {
		return err
	}
	w := &r.watch
	if w.device == nil {
		return nil
	}
	elapsed, after := time.Since(w.began), w.device.Read()
	// The other side of a gate sleeps on the same GPU, with as many workers.
	workers, rivals := r.workersOnMyGPU(), 0
	if r.takesTurns() {
		rivals = workers
	}
	gpu := summarize(w.before, after, elapsed, workers, rivals)
	gpu.UUID = r.self().GPU.UUID
	w.GPU, w.Warnings = &gpu, gpuWarnings(gpu, w.before, after)
	return nil
}

// startWatch takes the first reading, or takes it again. It is collective.
func (r *Rank) startWatch() error {
	if r.self().GPU == nil {
		return nil
	}
	if w := &r.watch; w.device != nil {
		w.before = w.device.Read()
		w.began = time.Now()
	}
	// No rank may start its clock and then wait for one that is still reading.
	_, err := r.Group.Barrier()
	return err
}

// addGPUs puts the accounts of all ranks, in rank order, into a run that has its
// ranks, links and versions.
func addGPUs(run *report.Run, accounts []gpuAccount) {
	wiring := map[string]map[string]string{} // by the UUIDs of both ends
	var drivers []string
	for rank, a := range accounts {
		if a.GPU != nil {
			run.GPUs = append(run.GPUs, *a.GPU)
		}
		if a.Wiring != nil {
			wiring[run.Ranks[rank].UUID] = a.Wiring
		}
		if a.Driver != "" {
			drivers = append(drivers, a.Driver)
		}
		run.Warnings = append(run.Warnings, a.Warnings...)
	}
	for i, l := range run.Links {
		run.Links[i].Interconnect = wiring[run.Ranks[l.From].UUID][run.Ranks[l.To].UUID]
	}
	if slices.Sort(drivers); len(drivers) > 0 {
		run.Versions["driver"] = strings.Join(slices.Compact(drivers), "+")
	}
}

// summarize describes the time between two readings of a GPU that this launch has
// that many workers on, and a gate's other side at most that many rivals.
func summarize(before, after nvml.Reading, elapsed time.Duration, workers, rivals int) report.GPU {
	gpu := report.GPU{
		SMMHz: min(before.SMMHz, after.SMMHz), MaxSMMHz: after.MaxSMMHz,
		MemoryMHz: min(before.MemoryMHz, after.MemoryMHz), MaxMemoryMHz: after.MaxMemoryMHz,
	}
	causes := slices.Concat(before.Throttling, after.Throttling)
	for cause, total := range after.Throttled {
		earlier, counted := before.Throttled[cause]
		if !counted {
			continue
		}
		gpu.WatchedNS = int64(elapsed)
		if total > earlier {
			// Causes overlap, and the counters move in steps.
			gpu.ThrottledNS = max(gpu.ThrottledNS, int64(min(total-earlier, elapsed)))
			causes = append(causes, cause)
		}
	}
	slices.Sort(causes)
	for _, cause := range slices.Compact(causes) {
		gpu.ThrottledBy = append(gpu.ThrottledBy, string(cause))
	}
	// Process IDs cannot be matched across a container's border, so processes are counted.
	// A list that lacks our own workers says nothing about others.
	if listed := max(before.Processes, after.Processes); listed >= workers {
		gpu.OtherPrograms = new(max(listed-workers-rivals, 0))
	}
	return gpu
}

// A GPU under load touches its power limit now and then, at no cost. Throttling spoils
// the figures when it lasts this share of the time, or takes this share off the clock.
const spoilingShare = 0.1

// gpuWarnings names what spoiled the figures on a GPU. The texts hold no numbers, so
// that the sizes of a sweep and the launches of a case share one warning. They begin with
// the UUID, by which a gate's verdict finds them.
func gpuWarnings(gpu report.GPU, ends ...nvml.Reading) (warnings []string) {
	lasting := gpu.ThrottledNS > 0 && float64(gpu.ThrottledNS) >= spoilingShare*float64(gpu.WatchedNS)
	deep := slices.ContainsFunc(ends, func(end nvml.Reading) bool {
		return len(end.Throttling) > 0 && end.SMMHz > 0 && float64(end.SMMHz) <= (1-spoilingShare)*float64(end.MaxSMMHz)
	})
	if lasting || deep {
		warnings = append(warnings, fmt.Sprintf("%s was throttled (%s), so the times may be long and uneven; "+
			"check its cooling and power with `nvidia-smi -q -d PERFORMANCE`, or lock lower clocks",
			gpu.UUID, strings.Join(gpu.ThrottledBy, ", ")))
	}
	if gpu.OtherPrograms != nil && *gpu.OtherPrograms > 0 {
		warnings = append(warnings, gpu.UUID+" was shared with other programs, and any work of theirs is "+
			"in the times; end those that nvidia-smi lists, or choose another GPU")
	}
	return warnings
}
