package chart

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/shufflebench/shufflebench/report/internal/units"
)

// Shares is a chart of bars of equal length, each split into parts.
type Shares struct {
	Title, Label string
	// Parts names the phases, from left to right.
	Parts []string
	Bars  []Bar
}

// A Bar holds a time in nanoseconds for each part. Not all are zero.
type Bar struct {
	Label string
	NS    []float64
}

// SVG implements [Chart].
func (s Shares) SVG() ([]byte, error) {
	p := newPlot(s.Title, s.Label, "")
	Axis{Unit: Percent}.apply(&p.X, 0, 100)
	p.X.Max = 100
	var rows rowAxis
	bars := barPlotter{Shares: s}
	for _, bar := range s.Bars {
		bars.middles = append(bars.middles, rows.add(bar.Label, 20))
	}
	p.Add(bars)
	var keys []key
	for _, part := range s.Parts {
		keys = append(keys, phaseKey(part))
	}
	return render(p, rows.apply(p), keys)
}

type barPlotter struct {
	Shares
	middles []float64
}

// Plot draws the bars, with the time inside each part that has room for it.
func (b barPlotter) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	for row, bar := range b.Bars {
		var total, done float64
		for _, ns := range bar.NS {
			total += ns
		}
		middle := y(b.middles[row])
		for i, ns := range bar.NS {
			left, right := x(100*done/total), x(100*(done+ns)/total)
			done += ns
			c.FillPolygon(phaseColour(b.Parts[i]), rectangle(left, middle-8, right, middle+8))
			if inside := style(8.5, color.Black); inside.Width(units.Time(ns))+4 < right-left {
				centred(c, inside, vg.Point{X: (left + right) / 2, Y: middle}, units.Time(ns))
			}
		}
	}
}
