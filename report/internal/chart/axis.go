package chart

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"

	"github.com/shufflebench/shufflebench/report/internal/units"
)

// An Axis says how one dimension is scaled and labelled.
type Axis struct {
	Label string
	Unit  Unit
	// Log chooses a logarithmic scale. A linear one starts at zero, so that
	// no difference looks larger than it is.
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

func (u Unit) format(v float64) string {
	switch {
	case u == Percent:
		return strconv.FormatFloat(v, 'g', 4, 64) + "%"
	case v == 0 || u == Number:
		return strconv.FormatFloat(v, 'g', 4, 64)
	case u == Time:
		return units.Time(v)
	case u == Size:
		return units.Bytes(int64(v))
	}
	return units.Bytes(int64(v)) + "/s"
}

const mostTicks = 8

// apply scales axis for data from low to high.
func (a Axis) apply(axis *plot.Axis, low, high float64) {
	switch {
	case a.Log:
		axis.Scale = plot.LogScale{}
		axis.Min, axis.Max = low/1.15, high*1.15
	case len(a.Ticks) > 0:
		axis.Min, axis.Max = min(low, a.Ticks[0].At), max(high, a.Ticks[len(a.Ticks)-1].At)
	default:
		axis.Min, axis.Max = 0, high*1.08
	}
	var ticks plot.ConstantTicks
	for _, t := range a.Ticks {
		ticks = append(ticks, plot.Tick{Value: t.At, Label: t.Label})
	}
	if len(ticks) == 0 {
		for _, v := range a.roundValues(axis.Min, axis.Max) {
			ticks = append(ticks, plot.Tick{Value: v, Label: a.Unit.format(v)})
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
