package chart

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Lines is a chart of up to MostSeries series, with at least one point in all.
// The largest value on each axis is positive, and on a logarithmic one all are.
type Lines struct {
	Title  string
	X, Y   Axis
	Series []Series
	// Marks are labelled vertical lines.
	Marks []Tick
}

// A Series is points in the order in which they are joined.
type Series struct {
	Label  string
	Points []Point
	// NoDots draws only the line, and NoLine only the dots.
	NoDots, NoLine bool
}

// A Point is one place in a chart.
type Point = plotter.XY

// Shapes repeat what the colours say, for readers who cannot tell those apart.
var shapes = []draw.GlyphDrawer{
	draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.CrossGlyph{},
	draw.RingGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{}, draw.PlusGlyph{},
}

// SVG implements [Chart].
func (l Lines) SVG() ([]byte, error) {
	p := newPlot(l.Title, l.X.Label, l.Y.Label)
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = faint, faint
	p.Add(grid)
	var keys []key
	for i, s := range l.Series {
		line, dots, err := plotter.NewLinePoints(plotter.XYs(s.Points))
		if err != nil {
			return nil, err
		}
		line.Color, line.Width = hues[i], 1.5
		dots.Color, dots.Shape, dots.Radius = hues[i], shapes[i], 2.5
		k := key{label: s.Label}
		if !s.NoLine {
			p.Add(line)
			k.thumb = append(k.thumb, line)
		}
		if !s.NoDots {
			p.Add(dots)
			k.thumb = append(k.thumb, dots)
		}
		keys = append(keys, k)
	}
	l.X.apply(&p.X, p.X.Min, p.X.Max)
	l.Y.apply(&p.Y, p.Y.Min, p.Y.Max)
	p.Add(marks(l.Marks))
	return render(p, 270, keys)
}

type marks []Tick

func (m marks) Plot(c draw.Canvas, p *plot.Plot) {
	x, _ := p.Transforms(&c)
	dashed := draw.LineStyle{Color: hues[6], Width: 1, Dashes: []vg.Length{4, 3}}
	for i, mark := range m {
		at, s, gap := x(mark.At), style(9.5, hues[6]), margin/2
		c.StrokeLine2(dashed, at, c.Min.Y, at, c.Max.Y)
		if at > c.Center().X {
			s.XAlign, gap = draw.XRight, -gap
		}
		c.FillText(s, vg.Point{X: at + gap, Y: c.Min.Y + margin/2 + lineHeight*vg.Length(i%4)}, shorten(mark.Label, 40))
	}
}
