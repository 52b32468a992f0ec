package chart

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Lines is a chart of up to MostSeries series. The largest value on each axis is positive.
type Lines struct {
	Title  string
	X, Y   Axis
	Series []Series
	// Marks are vertical lines, which are numbered, and explained in the legend.
	Marks []Tick
	// Note is what a reader must know who sees only the picture.
	Note string
}

// A Series is points in the order in which they are joined.
type Series struct {
	Label  string
	Points []Point
	// PointLabels is empty, or has a few characters to write beside each point.
	PointLabels []string
	// NoDots draws only the line, and NoLine only the dots.
	NoDots, NoLine bool
	// Ideal draws a dashed grey line, for what was not measured.
	Ideal bool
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
	l.X.Log = l.X.Log || l.needsLog(func(p Point) float64 { return p.X })
	l.Y.Log = l.Y.Log || l.needsLog(func(p Point) float64 { return p.Y })
	p := newPlot(l.Title, l.X.Label, l.Y.Label)
	p.Add(&plotter.Grid{Horizontal: gridLine, Vertical: gridLine})

	var keys []key
	points, shown := 0, 0
	for i, s := range l.Series {
		points += len(s.Points)
		s.Points = slices.DeleteFunc(slices.Clone(s.Points), l.offScale)
		shown += len(s.Points)
		thumb, err := s.addTo(p, i)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key{label: s.Label, thumb: thumb})
	}
	if shown == 0 {
		return nil, errors.New("the plot " + strconv.Quote(l.Title) + " has no point to draw")
	}
	l.X.apply(&p.X, p.X.Min, p.X.Max)
	l.Y.apply(&p.Y, p.Y.Min, p.Y.Max)
	p.Add(annotations(l))
	for i, mark := range l.Marks {
		keys = append(keys, key{
			label: strconv.Itoa(i+1) + ": " + mark.Label, thumb: []plot.Thumbnailer{&plotter.Line{LineStyle: markLine}},
		})
	}
	if shown < points {
		keys = append(keys, key{label: "Points at zero are left out, since a log scale has no place for them."})
	}
	if l.Note != "" {
		keys = append(keys, key{label: l.Note})
	}
	return render(p, 270, keys)
}

// needsLog reports whether the values on one axis differ too much for a linear scale. A series
// that touches zero, as a count or a cumulative share does, is judged by its largest value.
func (l Lines) needsLog(value func(Point) float64) bool {
	lowest, highest := math.Inf(1), 0.0
	for _, s := range l.Series {
		low, high := math.Inf(1), 0.0
		for _, point := range s.Points {
			low, high = min(low, value(point)), max(high, value(point))
		}
		if low <= 0 {
			low = high
		}
		if high > 0 {
			lowest, highest = min(lowest, low), max(highest, high)
		}
	}
	return tooWideForLinear(lowest, highest)
}

func (l Lines) offScale(p Point) bool { return l.X.Log && p.X <= 0 || l.Y.Log && p.Y <= 0 }

// addTo draws the series in the i-th colour and shape, and returns its thumb for the legend.
func (s Series) addTo(p *plot.Plot, i int) (thumb []plot.Thumbnailer, err error) {
	line, dots, err := plotter.NewLinePoints(plotter.XYs(s.Points))
	if err != nil {
		return nil, err
	}
	line.Color, line.Width = hues[i], 1.5
	dots.Color, dots.Shape, dots.Radius = hues[i], shapes[i], 2.5
	if s.Ideal {
		line.Color, line.Dashes = ink, []vg.Length{5, 3}
	}
	if !s.NoLine {
		p.Add(line)
		thumb = append(thumb, line)
	}
	if !s.NoDots && !s.Ideal {
		p.Add(dots)
		thumb = append(thumb, dots)
	}
	return thumb, nil
}
