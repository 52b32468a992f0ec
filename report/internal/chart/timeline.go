package chart

import (
	"fmt"
	"image/color"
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

// phaseColours gives a phase the same colour in every timeline, in the order of the legend. Waiting
// is grey, so that work stands out. No merge has both a join and an unpack.
var phaseColours = []phaseColour{
	{"filter", hues[4]}, {"partition", hues[0]}, {"compress", hues[5]}, {"wait", color.NRGBA{0x74, 0x7d, 0x88, 0x80}},
	{"exchange", hues[1]}, {"decompress", hues[7]}, {"join", hues[2]}, {"unpack", hues[2]}, {"spill", hues[3]},
	{"other", hues[6]},
}

type phaseColour struct {
	phase  string
	colour color.NRGBA
}

// colourIndex returns the phase's entry of phaseColours, or the last for one that has none.
func (s Span) colourIndex() int {
	if i := slices.IndexFunc(phaseColours, func(c phaseColour) bool { return c.phase == s.Phase }); i >= 0 {
		return i
	}
	return len(phaseColours) - 1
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
	for i, c := range phaseColours {
		if slices.ContainsFunc(all, func(s Span) bool { return s.colourIndex() == i }) {
			keys = append(keys, key{label: c.phase, thumb: []plot.Thumbnailer{swatch(c.colour)}})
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
			c.FillPolygon(phaseColours[s.colourIndex()].colour, shape)
		}
	}
}
