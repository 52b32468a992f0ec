package publish

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// hardware is what did a run's work.
type hardware struct {
	unit string
	// count is how many units the workers had together; 0 when the run does not tell.
	count int
	// crowded says that some host had more worker threads than cores for them.
	crowded bool
}

const gpuUnit, coreUnit = "GPU", "core"

func hardwareOf(r *report.Run) hardware {
	h, known := hardware{unit: coreUnit}, true
	for _, ranks := range cases.GroupBy(r.Ranks, func(k report.Rank) string { return k.Host }) {
		cores, threads := allowedCores(r, ranks[0].Host), 0
		for _, k := range ranks {
			threads += max(k.Threads, 1) // a GPU's worker has one, which drives the card
		}
		known, h.crowded = known && cores > 0, h.crowded || cores > 0 && threads > cores
		// Workers divide the cores among them, and what does not divide is their loss. But cores
		// that --threads, GOMAXPROCS or a container's quota keeps from them do not count.
		if r.Params["threads"] != "" || ranks[0].Threads > 0 && cores-threads >= len(ranks) {
			cores = min(cores, threads)
		}
		h.count += cores
	}
	if r.Type == "gpu" {
		h.unit, h.count = gpuUnit, len(cases.GroupBy(r.Ranks, func(k report.Rank) string { return k.UUID }))
		known = !slices.ContainsFunc(r.Ranks, func(k report.Rank) bool { return k.UUID == "" })
	}
	if !known {
		h.count = 0
	}
	return h
}

// allowedCores counts the cores that any of one host's ranks may use; 0 when the run does not tell.
func allowedCores(r *report.Run, host string) int {
	if i := slices.IndexFunc(r.Machines, func(m report.Machine) bool { return m.Host == host }); i >= 0 {
		return r.Machines[i].Cores
	}
	return 0
}

func (s scaling) hardwareKnown() bool {
	return !slices.ContainsFunc(s.points, func(p scalingPoint) bool { return p.hardware.count == 0 })
}

// flat reports whether all points had the same amount of hardware.
func (s scaling) flat() bool {
	return !slices.ContainsFunc(s.points, func(p scalingPoint) bool { return p.ideal != 1 })
}

// outOfStep reports whether p's hardware grew by another factor than its workers.
func (s scaling) outOfStep(p scalingPoint) bool {
	base := s.points[0]
	return p.hardware.count*base.workers != base.hardware.count*p.workers
}

// ideal words the ideal that the efficiency is measured against.
func (s scaling) ideal() string {
	switch {
	case s.flat():
		return "a speed-up of 1, so the efficiency is the share of the throughput that is kept"
	case !s.hardwareKnown() || !slices.ContainsFunc(s.points, s.outOfStep):
		return "a speed-up in proportion to the workers"
	}
	return "a speed-up in proportion to the " + s.last().hardware.unit + "s, not to the workers"
}

// sharing says what hardware the workers share. It is empty when each has its own.
func (s scaling) sharing() string {
	if !s.hardwareKnown() {
		return "The results do not say whether the workers share hardware."
	}
	var sentences []string
	unit := s.last().hardware.unit
	amount := func(p scalingPoint) string { return units.Plural(p.hardware.count, unit) }
	var sharesGPU, outOfStep *scalingPoint // the last of each
	for _, p := range s.points {
		if p.sharesGPU() {
			sharesGPU = &p
		}
		if s.outOfStep(p) {
			outOfStep = &p
		}
	}
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	switch base := s.points[0]; {
	case s.flat() && unit == gpuUnit && base.hardware.count == 1:
		say("All workers share one GPU and take turns on it, so more workers add no hardware.")
	case s.flat():
		say("All workers share the same %s, so more workers add no hardware.", strings.TrimPrefix(amount(base), "1 "))
	case sharesGPU != nil:
		say("Workers share GPUs and take turns on them: %d run on %s.", sharesGPU.workers, amount(*sharesGPU))
	case outOfStep != nil:
		say("The cores do not grow in step with the workers: %d workers share %s, against %s for %d.",
			outOfStep.workers, amount(*outOfStep), amount(base), base.workers)
	}
	if i := slices.IndexFunc(s.points, func(p scalingPoint) bool { return p.hardware.crowded }); i >= 0 {
		say("With %s, threads outnumber a host's cores and take turns on them.",
			units.Plural(s.points[i].workers, "worker"))
	}
	return strings.Join(sentences, " ")
}

func (p scalingPoint) sharesGPU() bool {
	return p.hardware.unit == gpuUnit && p.hardware.count < p.workers
}
