package chart

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A key is one entry of a legend. Without a thumb it is a note on the whole chart.
type key struct {
	label string
	thumb []plot.Thumbnailer
}

const thumbLeft, thumbWidth, thumbHeight = 5 * margin, vg.Length(20), vg.Length(9)

func (k key) textLeft() vg.Length {
	if len(k.thumb) == 0 {
		return thumbLeft
	}
	return thumbLeft + thumbWidth + 6
}

func (k key) height() vg.Length { return lineHeight + extraHeight(style(labelSize, ink), k.label) }

// A legend is keys with wrapped labels, one below the other at the foot of a picture.
type legend []key

func newLegend(keys []key) (l legend) {
	for _, k := range keys {
		k.label = wrap(style(labelSize, ink), k.label, width-2*margin-k.textLeft())
		l = append(l, k)
	}
	return l
}

func (l legend) height() (sum vg.Length) {
	for _, k := range l {
		sum += k.height()
	}
	return sum
}

func (l legend) draw(c draw.Canvas) {
	top := l.height() + margin/2
	for _, k := range l {
		corner := vg.Point{X: thumbLeft, Y: top - (lineHeight+thumbHeight)/2} // beside the first line
		icon := c
		icon.Rectangle = vg.Rectangle{Min: corner, Max: corner.Add(vg.Point{X: thumbWidth, Y: thumbHeight})}
		for _, thumb := range k.thumb {
			thumb.Thumbnail(&icon)
		}
		level(c, style(labelSize, ink), vg.Point{X: k.textLeft(), Y: top - k.height()/2}, k.label)
		top -= k.height()
	}
}

// A swatch is the thumb of a filled area.
type swatch color.NRGBA

func (s swatch) Thumbnail(c *draw.Canvas) {
	c.FillPolygon(color.NRGBA(s), rectangle(c.Min.X, c.Min.Y, c.Max.X, c.Max.Y))
}
