package chart

import (
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// annotations draws the marks and the point labels of a [Lines].
type annotations Lines

var markLine = draw.LineStyle{Color: hues[6], Width: 1, Dashes: []vg.Length{4, 3}}

func (a annotations) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	labels := labelPlacer{canvas: c}
	for i, mark := range a.Marks {
		if mark.At < p.X.Min || mark.At > p.X.Max {
			continue
		}
		c.StrokeLine2(markLine, x(mark.At), c.Min.Y, x(mark.At), c.Max.Y)
		var places []vg.Point
		for up := c.Min.Y + margin; up < c.Max.Y; up += lineHeight {
			places = append(places, vg.Point{X: x(mark.At) + margin, Y: up})
		}
		labels.write(style(labelSize, markLine.Color), strconv.Itoa(i+1), places...)
	}
	for i, s := range a.Series {
		for j, label := range s.PointLabels {
			if point := s.Points[j]; !Lines(a).offScale(point) {
				const gap = 12
				at := vg.Point{X: x(point.X), Y: y(point.Y)}
				labels.write(style(labelSize, hues[i]), label, at.Sub(vg.Point{Y: gap}), at.Add(vg.Point{Y: gap}))
			}
		}
	}
}

// A labelPlacer keeps the labels inside a plot from covering each other.
type labelPlacer struct {
	canvas draw.Canvas
	taken  []vg.Rectangle
}

// write centres a label on the first of the places where it is clear of the others and of the
// plot's top and bottom. It writes nothing if there is none.
func (l *labelPlacer) write(s text.Style, label string, places ...vg.Point) {
	half := vg.Point{X: s.Width(label)/2 + 1, Y: s.Height(label) / 2}
	for _, at := range places {
		at.X = min(max(at.X, l.canvas.Min.X+half.X), l.canvas.Max.X-half.X)
		box := vg.Rectangle{Min: at.Sub(half), Max: at.Add(half)}
		covers := func(r vg.Rectangle) bool {
			return box.Min.X < r.Max.X && r.Min.X < box.Max.X && box.Min.Y < r.Max.Y && r.Min.Y < box.Max.Y
		}
		if l.canvas.ContainsY(box.Min.Y) && l.canvas.ContainsY(box.Max.Y) && !slices.ContainsFunc(l.taken, covers) {
			l.taken = append(l.taken, box)
			centred(l.canvas, s, at, label)
			return
		}
	}
}
