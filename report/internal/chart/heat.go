package chart

import (
	"image/color"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/shufflebench/shufflebench/report/internal/units"
)

// Heat is a rank-by-rank map of bandwidth.
type Heat struct {
	Title string
	Ranks int
	// Cells is not empty.
	Cells []Cell
}

// A Cell is the positive rate from one rank to another, in bytes per second.
type Cell struct {
	From, To int
	Rate     float64
}

// SVG implements [Chart].
func (h Heat) SVG() ([]byte, error) {
	p := newPlot(h.Title, "to rank", "from rank")
	var across, down plot.ConstantTicks
	for rank := 0; rank < h.Ranks; rank += (h.Ranks + 15) / 16 {
		across = append(across, plot.Tick{Value: float64(rank), Label: strconv.Itoa(rank)})
		down = append(down, plot.Tick{Value: -float64(rank), Label: strconv.Itoa(rank)})
	}
	p.X.Min, p.X.Max, p.X.Tick.Marker = -0.5, float64(h.Ranks)-0.5, across
	p.Y.Min, p.Y.Max, p.Y.Tick.Marker = 0.5-float64(h.Ranks), 0.5, down
	p.Add(h)
	var keys []key
	for _, share := range []float64{1, 0.5, 0.1} {
		keys = append(keys, key{label: units.Rate(share * h.fastest()), thumb: []plot.Thumbnailer{swatch(shade(share))}})
	}
	return render(p, min(110+30*vg.Length(h.Ranks), 480), keys)
}

// Plot draws the cells, with the rate inside each that has room for it.
func (h Heat) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	fastest := h.fastest()
	for _, cell := range h.Cells {
		const half = 0.48
		to, from := float64(cell.To), -float64(cell.From)
		c.FillPolygon(shade(cell.Rate/fastest), rectangle(x(to-half), y(from-half), x(to+half), y(from+half)))
		if inside := style(9, color.Black); inside.Width(units.Rate(fastest)) < x(to+half)-x(to-half) {
			centred(c, inside, vg.Point{X: x(to), Y: y(from)}, units.Rate(cell.Rate))
		}
	}
}

func (h Heat) fastest() (rate float64) {
	for _, cell := range h.Cells {
		rate = max(rate, cell.Rate)
	}
	return rate
}

// shade runs from orange at zero through pale to blue at the fastest. The scale
// starts at zero, so links that are nearly alike look alike.
func shade(share float64) color.NRGBA {
	from, to, t := color.NRGBA{0xe8, 0x6a, 0x1c, 0xff}, color.NRGBA{0xe9, 0xdc, 0xb4, 0xff}, 2*share
	if share > 0.5 {
		from, to, t = to, color.NRGBA{0x55, 0x9f, 0xe6, 0xff}, 2*share-1
	}
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + t*(float64(b)-float64(a))) }
	return color.NRGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 0xff}
}
