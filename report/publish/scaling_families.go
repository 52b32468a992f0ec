package publish

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/units"
	"github.com/shufflebench/shufflebench/report/internal/versions"
)

// A scaling is a family of cases that one build ran with different numbers of workers, and
// with the same settings on the same kind of hardware.
type scaling struct {
	kind scalingKind
	// label names the input and the transport, and whatever else tells the family from others.
	label string
	// points has two or more, by rising number of workers. The first is the baseline.
	points []scalingPoint
}

// A scalingKind says what is held while workers are added.
type scalingKind struct {
	name string
	// perWorker holds each worker's input, and not the whole.
	perWorker bool
}

var scalingKinds = []scalingKind{{name: "Strong scaling"}, {name: "Weak scaling", perWorker: true}}

// A scalingPoint is one case of a [scaling].
type scalingPoint struct {
	*cases.Case
	workers  int
	hardware hardware
	// time is the median of the launches' medians, in nanoseconds.
	time float64
	// speedUp is the input merged in a given time over the baseline's. Its ideal is the
	// hardware over the baseline's: workers that bring none cannot be expected to add speed.
	speedUp, ideal float64
}

func (p scalingPoint) efficiency() float64 { return p.speedUp / p.ideal }

func (s scaling) last() scalingPoint { return s.points[len(s.points)-1] }

// scalings finds the families among merges, the strong ones first. A case can be in several.
func scalings(merges []*cases.Case) (all []scaling) {
	for _, kind := range scalingKinds {
		var points []scalingPoint
		for _, c := range merges {
			// Another engine's workers are only the parts of its tables.
			r, time := c.First(), c.Each(cases.Time).Median()
			if c.Native() && time > 0 && kind.held(r, allDigits) != "" {
				points = append(points, scalingPoint{Case: c, workers: r.Workers, hardware: hardwareOf(r), time: time})
			}
		}
		key := func(p scalingPoint) string { return kind.held(p.First(), comparedDigits) + alike(p.Case).Key() }
		for _, group := range cases.GroupBy(points, key) {
			for _, family := range families(group) {
				all = append(all, newScaling(kind, family))
			}
		}
	}
	tellApart(all)
	return all
}

// tellApart adds to the labels of families with one title the settings in which they differ.
func tellApart(all []scaling) {
	var each []*scaling
	for i := range all {
		each = append(each, &all[i])
	}
	for _, namesakes := range cases.GroupBy(each, (*scaling).title) {
		var facts []cases.Facts
		for _, s := range namesakes {
			last := s.last()
			f := conditions(last.Case)
			maps.DeleteFunc(f, func(name, _ string) bool { return isInput(name) })
			f["lanes"], f[last.hardware.unit+"s"] = last.Setup["UCX lanes"], strconv.Itoa(last.hardware.count)
			facts = append(facts, f)
		}
		for i, suffix := range differences(facts) {
			namesakes[i].label += suffix
		}
	}
}

func newScaling(kind scalingKind, points []scalingPoint) scaling {
	s, base := scaling{kind: kind, points: points}, points[0]
	for i, p := range points {
		more := float64(p.workers) / float64(base.workers)
		points[i].speedUp, points[i].ideal = base.time/p.time, more
		if kind.perWorker {
			points[i].speedUp *= more
		}
		if s.hardwareKnown() {
			points[i].ideal = float64(p.hardware.count) / float64(base.hardware.count)
		}
	}
	r := s.last().First()
	s.label = strings.ToUpper(r.Type) + ", " + kind.held(base.First(), allDigits) + ", over " + r.Transport
	if media := r.MediaLabel(); media != "" {
		s.label += " (" + media + ")"
	}
	return s
}

// sizeParams are the settings that give a table's rows for each worker.
var sizeParams = []string{"chunk-size", "left-chunk-size", "right-chunk-size"}

// isInput reports whether [scalingKind.held] words a setting.
func isInput(param string) bool {
	return slices.Contains(sizeParams, param) || param == "dataset" || param == "left" || param == "right"
}

// held words the input that a family holds, with a total's rows to that many digits. It is equal
// for runs that hold the same, and empty for a run that cannot be in a family of this kind.
//
// It counts each table's rows. Bytes would not do: tables of 1 and 9 million rows have as many as
// two of 5 million, and a dataset's strings grow longer with its size.
func (k scalingKind) held(r *report.Run, digits int) string {
	if left := r.Params["left"]; left != "" {
		if k.perWorker { // files are shared out among the workers
			return ""
		}
		// The counts tell when the files were changed between runs.
		rows := cases.Total(func(rank report.Rank) int64 { return rank.InputRows })(r)
		names := strings.TrimSuffix(left+" with "+r.Params["right"], " with ")
		return fmt.Sprintf("%s (%s rows in, %s out)", names, units.Count(int64(rows)), units.Count(r.Rows))
	}
	var tables []string
	for _, param := range sizeParams {
		rows, err := strconv.ParseInt(r.Params[param], 10, 64)
		switch {
		case err != nil:
		case k.perWorker:
			tables = append(tables, units.Count(rows))
		default:
			tables = append(tables, units.Count(roundRows(rows*int64(r.Workers), digits)))
		}
	}
	if len(tables) == 0 || r.InputBytes == 0 {
		return ""
	}
	text := strings.TrimSpace(r.Params["dataset"] + " " + strings.Join(tables, " with "))
	if k.perWorker {
		return text + " rows a worker"
	}
	return text + " rows in all"
}

// Totals are compared to four digits, so that 3 workers of 333,333 rows count as a million.
const comparedDigits, allDigits = 4, 19

func roundRows(rows int64, digits int) int64 {
	unit := int64(math.Pow10(max(len(strconv.FormatInt(rows, 10))-digits, 0)))
	return (rows + unit/2) / unit * unit
}

// work returns a case's kind of hardware and its settings.
func work(c *cases.Case) cases.Facts {
	r := c.First()
	facts := cases.Facts{"on": cmp.Or(processor(c), r.Type)}
	maps.Copy(facts, r.Params)
	maps.Copy(facts, cases.Identity(r))
	maps.Copy(facts, steering.Settings(r.Environment))
	delete(facts, "engine")               // a series' own name has it
	delete(facts, "CUDA_VISIBLE_DEVICES") // it says which GPUs, and a scheduler sets it to suit the workers
	if !c.Native() {
		facts["version"] = versions.OfEngine(c.Engine(), r.Versions)
	}
	return facts
}

// ofTransport reports whether a setting, variable or library concerns only bytes between workers.
func ofTransport(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "ucx") || strings.HasPrefix(name, "nccl") ||
		slices.Contains([]string{"enable-am", "error-handling", "net-devices"}, name)
}

// conditions returns a case's work and the software that did it.
func conditions(c *cases.Case) cases.Facts {
	facts := work(c)
	maps.Copy(facts, c.First().Versions)
	return facts
}

// alike returns what all cases of a family agree on, beside their input.
func alike(c *cases.Case) cases.Facts {
	facts := conditions(c)
	maps.DeleteFunc(facts, func(name, _ string) bool { return isInput(name) || ofTransport(name) })
	return facts
}

// route returns the set of everything that says how a case's workers reach each other.
func (p scalingPoint) route() cases.Facts {
	set := cases.Facts{}
	add := func(what, value string) { set[what+" "+value] = "used" }
	for name, value := range conditions(p.Case) {
		if ofTransport(name) {
			add(name, value)
		}
	}
	if p.workers == 1 {
		return set
	}
	for transport := range strings.SplitSeq(p.First().Transport, "+") {
		add("transport", transport)
	}
	for _, link := range p.First().Links {
		add("medium", string(link.Medium))
	}
	for lane := range strings.FieldsSeq(strings.ReplaceAll(p.Setup["UCX lanes"], ",", "")) {
		add("lane", lane)
	}
	if p.sharesGPU() {
		add("shared", gpuUnit)
	}
	return set
}

// leadsTo reports whether p can come before next in a family: it is smaller, no more crowded, and
// uses no way between workers that next does not. So one worker starts the family of every
// transport, and the runs on one host start that of several hosts.
func (p scalingPoint) leadsTo(next scalingPoint) bool {
	moreCrowded := p.workers*next.hardware.count > next.workers*p.hardware.count
	if p.workers >= next.workers || p.hardware.count > next.hardware.count || moreCrowded {
		return false
	}
	later := next.route()
	return !slices.ContainsFunc(p.route().Names(), func(way string) bool { return later[way] == "" })
}

// families strings together cases that differ only in their workers and in the way between those.
func families(group []scalingPoint) (all [][]scalingPoint) {
	slices.SortStableFunc(group, func(a, b scalingPoint) int { return a.workers - b.workers })
	for _, family := range layouts(group) {
		// A suite may run one case under two names.
		family = slices.CompactFunc(family, func(a, b scalingPoint) bool { return a.workers == b.workers })
		for {
			first := family[0]
			earlier := slices.DeleteFunc(slices.Clone(group), func(p scalingPoint) bool { return !p.leadsTo(first) })
			if len(earlier) == 0 {
				break
			}
			// Of several with as many workers the fastest counts, since a slow baseline flatters.
			family = slices.Insert(family, 0, slices.MinFunc(earlier, func(a, b scalingPoint) int {
				return cmp.Or(b.workers-a.workers, cmp.Compare(a.time, b.time))
			}))
		}
		all = append(all, family)
	}
	sameCase := func(a, b scalingPoint) bool { return a.Case == b.Case }
	return slices.DeleteFunc(slices.Clone(all), func(family []scalingPoint) bool {
		n := len(family)
		return n < 2 || slices.ContainsFunc(all, func(longer []scalingPoint) bool {
			return len(longer) > n && slices.EqualFunc(family, longer[:n], sameCase)
		})
	})
}

// layouts splits cases, which are sorted by workers, by their route. Where that leaves as many
// workers on different amounts of hardware, it splits them by the amount too.
func layouts(group []scalingPoint) (all [][]scalingPoint) {
	for _, same := range cases.GroupBy(group, func(p scalingPoint) string { return p.route().Key() }) {
		mixed := false
		for i, p := range same[1:] {
			mixed = mixed || p.workers == same[i].workers && p.hardware.count != same[i].hardware.count
		}
		if !mixed {
			all = append(all, same)
			continue
		}
		all = append(all, cases.GroupBy(same, func(p scalingPoint) string { return strconv.Itoa(p.hardware.count) })...)
	}
	return all
}
