package chart

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/shufflebench/shufflebench/report/internal/units"
)

// Ratios is a chart of dots on a logarithmic axis, each on a stem from 1, so that
// half and twice the time lie equally far from their reference.
type Ratios struct {
	Title, Label string
	// Groups is not empty.
	Groups []RatioGroup
}

// A RatioGroup is the ratios to one reference, under a heading.
type RatioGroup struct {
	Heading string
	Ratios  []Ratio
}

// A Ratio is one dot. Its value is positive.
type Ratio struct {
	Label string
	Value float64
	// Ours sets the dot apart by colour and shape.
	Ours bool
}

// SVG implements [Chart].
func (r Ratios) SVG() ([]byte, error) {
	p := newPlot(r.Title, r.Label, "")
	const rowHeight = 17
	var rows rowAxis
	var dots dotPlotter
	low, high := 1.0, 2.0
	for _, group := range r.Groups {
		s := style(labelSize, ink)
		heading := wrap(s, group.Heading, width-4*margin)
		placed := placedGroup{ratios: group.Ratios, heading: heading, top: -float64(rows.height)}
		placed.headingAt = rows.skip(rowHeight + extraHeight(s, heading))
		for _, ratio := range group.Ratios {
			placed.middles = append(placed.middles, rows.add(ratio.Label, rowHeight))
			low, high = min(low, ratio.Value), max(high, ratio.Value)
		}
		placed.bottom = -float64(rows.height)
		dots = append(dots, placed)
		rows.skip(margin / 2)
	}
	Axis{Log: true}.apply(&p.X, low, high)
	p.Add(dots)
	return render(p, rows.apply(p), nil)
}

// A placedGroup is a [RatioGroup] with its places on a [rowAxis].
type placedGroup struct {
	heading                string
	ratios                 []Ratio
	top, headingAt, bottom float64
	middles                []float64
}

type dotPlotter []placedGroup

// Plot draws each group's heading, grid and line at 1, and each dot with its value.
func (d dotPlotter) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	s := style(labelSize, ink)
	for _, group := range d {
		c.StrokeLine2(draw.LineStyle{Color: ink, Width: 0.5}, margin, y(group.top), width-2*margin, y(group.top))
		level(c, s, vg.Point{X: margin, Y: y(group.headingAt)}, group.heading)
		top, bottom := y(2*group.headingAt-group.top), y(group.bottom) // below the heading
		for _, tick := range p.X.Tick.Marker.Ticks(p.X.Min, p.X.Max) {
			c.StrokeLine2(gridLine, x(tick.Value), top, x(tick.Value), bottom)
		}
		c.StrokeLine2(draw.LineStyle{Color: ink, Width: 1}, x(1), top, x(1), bottom)
		for i, ratio := range group.ratios {
			dot := draw.GlyphStyle{Color: hues[1], Shape: shapes[0], Radius: 3.5}
			if ratio.Ours {
				dot.Color, dot.Shape = hues[0], shapes[1]
			}
			at := vg.Point{X: x(ratio.Value), Y: y(group.middles[i])}
			c.StrokeLine2(draw.LineStyle{Color: dot.Color, Width: 2}, x(1), at.Y, at.X, at.Y)
			c.DrawGlyph(dot, at)
			level(c, s, vg.Point{X: max(at.X, x(1)) + margin, Y: at.Y}, units.Ratio(ratio.Value))
		}
	}
}

// GlyphBoxes has the library leave room for the value on the right of each dot.
func (d dotPlotter) GlyphBoxes(p *plot.Plot) (boxes []plot.GlyphBox) {
	for _, group := range d {
		for _, ratio := range group.ratios {
			room := vg.Point{X: margin + style(labelSize, ink).Width(units.Ratio(ratio.Value))}
			boxes = append(boxes, plot.GlyphBox{X: p.X.Norm(max(ratio.Value, 1)), Rectangle: vg.Rectangle{Max: room}})
		}
	}
	return boxes
}
