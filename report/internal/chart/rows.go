package chart

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

// A rowAxis is a vertical axis of labelled rows, each as high as its wrapped label needs.
// It runs down from zero, in points.
type rowAxis struct {
	labels plot.ConstantTicks
	height vg.Length
}

// add appends a row with a label on its left, and returns the row's middle.
func (r *rowAxis) add(label string, height vg.Length) (middle float64) {
	const room = 0.42 * width
	s := style(labelSize, ink)
	label = wrap(s, label, room)
	middle = r.skip(height + extraHeight(s, label))
	r.labels = append(r.labels, plot.Tick{Value: middle, Label: label})
	return middle
}

// skip appends a row with no label, and returns its middle.
func (r *rowAxis) skip(height vg.Length) (middle float64) {
	r.height += height
	return float64(height/2 - r.height)
}

// apply makes the rows p's vertical axis, and returns the height that the plot needs.
func (r *rowAxis) apply(p *plot.Plot) vg.Length {
	const titleAndAxis = 85
	p.Y.Min, p.Y.Max, p.Y.Tick.Marker = -float64(r.height), 0, r.labels
	p.Y.Width, p.Y.Tick.Length = 0, 0
	return titleAndAxis + r.height
}
