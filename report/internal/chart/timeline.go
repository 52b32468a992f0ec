package chart

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Timeline is a chart with a row for each rank, which shows what it did when.
type Timeline struct {
	Title, Label string
	// NS is the length of the time axis, and above zero.
	NS    float64
	Ranks [][]Span
}

// A Span is a stretch of one rank's time, in nanoseconds.
type Span struct {
	Phase      string
	Start, End float64
	// Concurrent puts the span in a thin row below the others, which it may overlap.
	Concurrent bool
}

// Past mostTimelineRows ranks the rows get thinner, and only some have a label.
const (
	mostTimelineRows  = 24
	timelineRowHeight = vg.Length(24)
)

// SVG implements [Chart].
func (t Timeline) SVG() ([]byte, error) {
	p := newPlot(t.Title, t.Label, "")
	Axis{Unit: Time}.apply(&p.X, 0, t.NS)
	var names plot.ConstantTicks
	for rank := 0; rank < len(t.Ranks); rank += (len(t.Ranks) + mostTimelineRows - 1) / mostTimelineRows {
		names = append(names, plot.Tick{Value: -float64(rank), Label: fmt.Sprint("rank ", rank)})
	}
	p.Y.Min, p.Y.Max, p.Y.Tick.Marker = 0.5-float64(len(t.Ranks)), 0.5, names
	p.Y.Width, p.Y.Tick.Length = 0, 0
	p.Add(t)

	var keys []key
	all := slices.Concat(t.Ranks...)
	slices.SortStableFunc(all, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	for _, s := range all {
		if !slices.ContainsFunc(keys, func(k key) bool { return k.label == s.Phase }) {
			keys = append(keys, phaseKey(s.Phase))
		}
	}
	return render(p, 85+timelineRowHeight*vg.Length(min(len(t.Ranks), mostTimelineRows)), keys)
}

// Plot draws the rows.
func (t Timeline) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	// The edges of a row, in rows from its middle.
	const top, split, bottom = 0.38, -0.14, -0.38
	for rank, spans := range t.Ranks {
		twoRows := slices.ContainsFunc(spans, func(s Span) bool { return s.Concurrent })
		for _, s := range spans {
			upper, lower := top, bottom
			if s.Concurrent {
				upper = split
			} else if twoRows {
				lower = split
			}
			shape := rectangle(x(s.Start), y(lower-float64(rank)), x(s.End), y(upper-float64(rank)))
			c.FillPolygon(phaseColour(s.Phase), shape)
		}
	}
}
