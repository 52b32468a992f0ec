package chart

import (
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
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
	cells := cellPlotter{cells: h.Cells, slowest: math.Inf(1)}
	for _, cell := range h.Cells {
		cells.slowest, cells.fastest = min(cells.slowest, cell.Rate), max(cells.fastest, cell.Rate)
	}
	p.Add(cells)
	return render(p, min(110+30*vg.Length(h.Ranks), 480), cells.keys())
}

type cellPlotter struct {
	cells            []Cell
	slowest, fastest float64
}

// Plot draws the cells, with the rate inside each that has room for it.
func (h cellPlotter) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	for _, cell := range h.cells {
		const half = 0.48
		to, from := float64(cell.To), -float64(cell.From)
		c.FillPolygon(h.colour(cell.Rate), rectangle(x(to-half), y(from-half), x(to+half), y(from+half)))
		if inside, rate := style(9, color.Black), h.format(cell.Rate); inside.Width(rate)+2 < x(to+half)-x(to-half) {
			centred(c, inside, vg.Point{X: x(to), Y: y(from)}, rate)
		}
	}
}

func (h cellPlotter) log() bool { return tooWideForLinear(h.slowest, h.fastest) }

// colour's scale starts at zero while it is linear, so that links that are nearly alike look alike.
func (h cellPlotter) colour(rate float64) color.NRGBA {
	if h.log() {
		return shade(math.Log(rate/h.slowest) / math.Log(h.fastest/h.slowest))
	}
	return shade(rate / h.fastest)
}

func (h cellPlotter) format(rate float64) string {
	if h.log() {
		return Rate.format(rate, rate, 4)
	}
	return Rate.format(rate, h.fastest, 4)
}

func (h cellPlotter) keys() (keys []key) {
	rates := []float64{h.fastest, h.fastest / 2, h.fastest / 10}
	if h.log() {
		rates = []float64{h.fastest, math.Sqrt(h.fastest * h.slowest), h.slowest}
		keys = []key{{label: "The colours are on a log scale."}}
	}
	for _, rate := range rates {
		keys = append(keys, key{label: h.format(rate), thumb: []plot.Thumbnailer{swatch(h.colour(rate))}})
	}
	return keys
}

// shade runs from orange at 0 through pale to blue at 1.
func shade(share float64) color.NRGBA {
	from, to, t := color.NRGBA{0xe8, 0x6a, 0x1c, 0xff}, color.NRGBA{0xe9, 0xdc, 0xb4, 0xff}, 2*share
	if share > 0.5 {
		from, to, t = to, color.NRGBA{0x55, 0x9f, 0xe6, 0xff}, 2*share-1
	}
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + t*(float64(b)-float64(a))) }
	return color.NRGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 0xff}
}
