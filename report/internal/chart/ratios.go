package chart

import (
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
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
	var names plot.ConstantTicks
	rows, low, high := 0.0, 1.0, 2.0
	for _, group := range r.Groups {
		rows++
		for _, ratio := range group.Ratios {
			names = append(names, plot.Tick{Value: -rows, Label: shorten(ratio.Label, 52)})
			rows, low, high = rows+1, min(low, ratio.Value), max(high, ratio.Value)
		}
	}
	const roomForValues = 0.06 // of the axis
	Axis{Log: true}.apply(&p.X, low, high*math.Pow(high/low, roomForValues))
	p.Y.Min, p.Y.Max, p.Y.Tick.Marker = 0.4-rows, 0.5, names
	p.Y.Width, p.Y.Tick.Length = 0, 0
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = nil, faint
	p.Add(grid, r)
	return render(p, 85+17*vg.Length(rows), nil)
}

// Plot draws each group's heading and line at 1, and each dot with its value.
func (r Ratios) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	write := func(x, middle vg.Length, text string) {
		c.FillText(style(9.5, ink), vg.Point{X: x, Y: middle - 5}, text)
	}
	row := 0.0
	for _, group := range r.Groups {
		c.FillPolygon(faint, rectangle(margin, y(row-0.42), c.Max.X, y(row+0.42)))
		write(1.5*margin, y(row), shorten(group.Heading, 110))
		c.StrokeLine2(draw.LineStyle{Color: ink, Width: 1},
			x(1), y(row-0.5), x(1), y(row-0.5-float64(len(group.Ratios))))
		row--
		for _, ratio := range group.Ratios {
			dot := draw.GlyphStyle{Color: hues[1], Shape: shapes[0], Radius: 3.5}
			if ratio.Ours {
				dot.Color, dot.Shape = hues[0], shapes[1]
			}
			at := vg.Point{X: x(ratio.Value), Y: y(row)}
			c.StrokeLine2(draw.LineStyle{Color: dot.Color, Width: 2}, x(1), at.Y, at.X, at.Y)
			c.DrawGlyph(dot, at)
			write(max(at.X, x(1))+margin, at.Y, units.Ratio(ratio.Value))
			row--
		}
	}
}
