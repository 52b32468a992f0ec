package merge

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
)

const fewerColumns = "read fewer columns with --columns, or spread the job over more machines"

// plan refuses a job that does not fit, and otherwise makes its pools and settles
// how it merges. A dry run prints the plan and makes nothing.
func (w *Worker) plan(d demand) error {
	limit := w.spec.DeviceLimit
	if maximum := w.Settings.MaximumPool; limit > 0 {
		if maximum > 0 {
			limit = min(limit, maximum)
		}
		w.Settings.MaximumPool = limit
	}
	l, err := d.layout(limit)
	if err != nil {
		return exit.Errorf(exit.RunFailed, "--device-memory-limit: %w", err)
	}
	need := harness.Need{Pool: cmp.Or(l.own, l.Pool), Host: l.Host}
	plan, err := w.Plan(need)
	if err != nil {
		return err
	}
	refusal := plan.Refusal(func(room harness.Need) string { return w.cure(d, limit, room) })
	if w.spec.DryRun {
		// Only rank 0 refuses, so that its text is out before the job ends.
		if err := w.Tell(harness.Message{Text: describePlan(d, l) + plan.String()}); err != nil || w.Group.Rank() != 0 {
			return err
		}
		return refusal
	}
	if refusal != nil {
		return refusal
	}

	kind, spillKind := memory.GPU, memory.Pinned
	if w.Device == nil {
		kind, spillKind = memory.Host, memory.Host
	}
	w.options = d.Options
	w.options.AfterRound, w.options.AfterFilter = w.checkReceived, w.checkPassed
	if w.pool, err = w.NewPool(kind, need.Pool); err != nil || l.rounds == 0 {
		return err
	}
	w.spill, err = w.NewPoolWith(memory.Options{Kind: spillKind, InitialBytes: l.pinned})
	w.options.Rounds, w.options.Spill = l.rounds, w.spill
	return err
}

// describePlan returns the lines of a dry run that concern one worker.
func describePlan(d demand, l layout) string {
	var text strings.Builder
	line := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "  %-10s"+format+"\n", append([]any{name}, args...)...)
	}
	bothTables := func(leftRows, rightRows int64) string {
		if d.Right.Schema == nil {
			return humanize.Comma(leftRows)
		}
		return humanize.Comma(leftRows) + " + " + humanize.Comma(rightRows)
	}
	text.WriteString("Memory plan for the fullest worker\n")
	line("input", "%s rows, %s", bothTables(d.Left.Rows, d.Right.Rows), harness.FormatBytes(d.Left.Bytes+d.Right.Bytes))
	line("receives", "about %s rows", bothTables(d.Left.ReceivedRows, d.Right.ReceivedRows))
	if !d.Options.ShuffleOnly {
		line("outputs", "about %s rows, of %s in all", humanize.Comma(d.OutputRows), humanize.Comma(d.allOutputRows))
	}
	line("pool", "%s", harness.FormatBytes(l.Pool))
	if l.rounds > 0 {
		line("spills", "in %d rounds, to %s of pinned host memory", l.rounds, harness.FormatBytes(l.pinned))
	}
	return text.String() + "\n"
}

// cure words the changes that would bring the job within room.
func (w *Worker) cure(d demand, limit int64, room harness.Need) string {
	fits := func(d demand, limit int64) bool {
		l, err := d.layout(limit)
		if w.Device == nil { // both come out of one memory
			return err == nil && l.Pool <= room.Pool && l.Pool+l.Host <= room.Host
		}
		return err == nil && l.Pool <= room.Pool && l.Host <= room.Host
	}
	var cures []string
	if w.spec.Files != nil {
		cures = append(cures, fewerColumns)
	} else if flags := w.smallerTables(func(d demand) bool { return fits(d, limit) }); flags != "" {
		cures = append(cures, flags+" fits")
	}
	if w.Device != nil && room.Pool > 0 && fits(d, room.Pool) {
		cures = append(cures, "or spill with --device-memory-limit "+harness.FlagBytes(room.Pool))
	}
	cure := strings.TrimPrefix(strings.Join(cures, ", "), "or ")
	bytes := d.outputBytes()
	if share := bytes / int64(d.Ranks); share > room.Pool && share > d.Left.Bytes+d.Right.Bytes {
		// The need was stated for one worker, GPU or host, so the output's share comes first.
		size := harness.FormatBytes(bytes)
		if d.Ranks > 1 && bytes < math.MaxInt64 {
			size = fmt.Sprintf("%s on each of %d workers, %s in all", harness.FormatBytes(share), d.Ranks, size)
		}
		cause := fmt.Sprintf("the join gives %s rows, which alone take %s", humanize.Comma(d.allOutputRows), size)
		cure = strings.TrimSuffix(cause+"; "+cure, "; ")
	}
	return cure
}

// smallerTables returns the flags for the largest generated tables for which fits holds, or ""
// if there are none. Of unequal tables it cuts the larger down first.
func (w *Worker) smallerTables(fits func(demand) bool) string {
	s := &w.spec
	sizes := s.chunkSizes(s.Generated)
	if s.Dataset != nil {
		sizes = []int64{s.Dataset.Rows}
	}
	most := largest(slices.Max(sizes), func(most int64) bool {
		if s.Dataset != nil {
			smaller := *s.Dataset
			smaller.Rows = most
			set, err := dataset.New(smaller)
			return err == nil && fits(w.datasetDemand(set))
		}
		g := s.Generated
		g.Rows, g.RightRows = min(sizes[left], most), new(min(sizes[len(sizes)-1], most))
		return fits(w.generatedDemand(g))
	})
	switch {
	case most == 0:
		return ""
	case s.Generated.RightRows == nil:
		return fmt.Sprint("--chunk-size ", most)
	}
	var flags []string
	for side, rows := range sizes {
		if rows > most {
			flags = append(flags, fmt.Sprintf("--%s-chunk-size %d", [2]string{"left", "right"}[side], most))
		}
	}
	return strings.Join(flags, " ")
}

// largest returns the most rows up to limit, to two digits, for which fits holds; 0 if it holds for none.
func largest(limit int64, fits func(rows int64) bool) int64 {
	rows := int64(sort.Search(int(limit), func(rows int) bool { return !fits(int64(rows) + 1) }))
	unit := int64(math.Pow10(max(len(fmt.Sprint(rows))-2, 0)))
	return rows / unit * unit
}
