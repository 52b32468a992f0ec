package chart

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
)

// An Axis says how one dimension is scaled and labelled.
type Axis struct {
	Label string
	Unit  Unit
	// Log asks for a logarithmic scale, which [Lines] also chooses by itself for values
	// that differ a hundredfold. The label then says so. A linear scale starts at zero,
	// so that no difference looks larger than it is.
	Log bool
	// Ticks, if any, replace the round values that would be chosen.
	Ticks []Tick
}

// A Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

// A Unit is the kind of number on an axis.
type Unit int

// The units. Time is in nanoseconds and Rate in bytes per second.
const (
	Number Unit = iota
	Time
	Size
	Rate
	Percent
)

// format writes v to at most that many significant digits, in the multiple of the unit that
// suits the value like.
func (u Unit) format(v, like float64, digits int) string {
	step, names := 1000.0, []string{""}
	switch u {
	case Time:
		names = []string{" ns", " µs", " ms", " s"}
	case Size, Rate:
		step, names = 1024, []string{" B", " KiB", " MiB", " GiB", " TiB"}
	case Percent:
		names = []string{"%"}
	}
	for ; like >= step && len(names) > 1; names = names[1:] {
		v, like = v/step, like/step
	}
	// Through the exponent form, which rounds to significant digits, to the plain one.
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', digits-1, 64), 64)
	text := strconv.FormatFloat(rounded, 'f', -1, 64) + names[0]
	if u == Rate {
		text += "/s"
	}
	return text
}

// tooWideForLinear reports whether a linear scale would make the lower value look like zero.
func tooWideForLinear(low, high float64) bool { return low > 0 && high >= 100*low }

const mostTicks = 8

// apply scales axis for data from low to high.
func (a Axis) apply(axis *plot.Axis, low, high float64) {
	switch {
	case a.Log:
		axis.Scale = plot.LogScale{}
		axis.Min, axis.Max = low/1.15, high*1.15
		axis.Label.Text = strings.TrimSpace(axis.Label.Text + " (log scale)")
	case len(a.Ticks) > 0:
		axis.Min, axis.Max = min(low, a.Ticks[0].At), max(high, a.Ticks[len(a.Ticks)-1].At)
	default:
		axis.Min, axis.Max = 0, high*1.08
	}
	var ticks plot.ConstantTicks
	for _, t := range a.Ticks {
		const room = 100
		if axis.Min <= t.At && t.At <= axis.Max {
			ticks = append(ticks, plot.Tick{Value: t.At, Label: wrap(axis.Tick.Label, t.Label, room)})
		}
	}
	if len(ticks) == 0 {
		values := a.roundValues(axis.Min, axis.Max)
		for _, v := range values {
			// Evenly spaced values have one unit. Powers each have their own.
			like := values[len(values)-1]
			if a.Log && like > 4*values[0] {
				like = v
			}
			ticks = append(ticks, plot.Tick{Value: v, Label: a.Unit.format(v, like, 7)})
		}
	}
	axis.Tick.Marker = ticks
}

// roundValues returns a few values from low to high that are round in the unit.
func (a Axis) roundValues(low, high float64) []float64 {
	binary := a.Unit == Size || a.Unit == Rate
	if a.Log {
		ladders := [][]float64{{1, 2, 5}, {1}}
		base := 10.0
		if binary || a.Unit == Number {
			ladders, base = ladders[1:], 2
		}
		var values []float64
		for _, ladder := range ladders {
			if values = climb(ladder, base, low, high); len(values) <= mostTicks {
				break
			}
		}
		if len(values) >= 2 {
			return thin(values)
		}
	}
	// Even steps, also for a logarithmic axis too short to hold two powers.
	steps := climb([]float64{1, 2, 5}, 10, (high-low)/mostTicks*1.2, high)
	if binary {
		steps = climb([]float64{1}, 2, (high-low)/mostTicks*1.2, high)
	}
	var values []float64
	for i := math.Ceil(low / steps[0]); i*steps[0] <= high; i++ {
		values = append(values, i*steps[0])
	}
	return values
}

// climb returns the ladder's values times each power of base, from low to high.
func climb(ladder []float64, base, low, high float64) (values []float64) {
	for power := math.Floor(math.Log(low) / math.Log(base)); math.Pow(base, power) <= high; power++ {
		for _, rung := range ladder {
			if v := rung * math.Pow(base, power); low <= v && v <= high {
				values = append(values, v)
			}
		}
	}
	return values
}

func thin(values []float64) (kept []float64) {
	for chunk := range slices.Chunk(values, (len(values)+mostTicks-1)/mostTicks) {
		kept = append(kept, chunk[0])
	}
	return kept
}
