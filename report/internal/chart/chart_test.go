package chart_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report/internal/chart"
)

// A label is a line of text, and the box that a browser fits it into.
type label struct {
	text                     string
	left, right, bottom, top float64
}

var fontSize = regexp.MustCompile(`font-size:([\d.]+)px`)

// labels draws a chart and returns its texts and its view box, measured from the lower left corner.
func labels(t *testing.T, c chart.Chart) (all []label, view label) {
	t.Helper()
	svg, err := c.SVG()
	if err != nil {
		t.Fatal(err)
	}
	upright := false // inside the group that turns the vertical axis's label
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return all, view
		} else if err != nil {
			t.Fatal(err)
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "g" {
			upright = false
		}
		start, _ := token.(xml.StartElement)
		attributes := map[string]string{}
		for _, a := range start.Attr {
			attributes[a.Name.Local] = a.Value
		}
		number := func(text string) float64 {
			v, err := strconv.ParseFloat(text, 64)
			if err != nil || math.IsNaN(v) {
				t.Fatalf("%v: a number is missing", start)
			}
			return v
		}
		switch start.Name.Local {
		case "svg":
			box := strings.Fields(attributes["viewBox"])
			view.right, view.top = number(box[2]), number(box[3])
		case "g":
			upright = strings.HasPrefix(attributes["transform"], "rotate(90")
		case "text":
			x, y := number(attributes["x"]), -number(attributes["y"])
			size := number(fontSize.FindStringSubmatch(attributes["style"])[1])
			l := label{left: x, right: x + number(attributes["textLength"]), bottom: y - 0.22*size, top: y + 0.8*size}
			if upright {
				l = label{left: -l.top, right: -l.bottom, bottom: l.left, top: l.right}
			}
			err := decoder.DecodeElement(&l.text, &start)
			if err != nil || attributes["lengthAdjust"] != "spacingAndGlyphs" {
				t.Fatalf("%v: %v", start, err)
			}
			all = append(all, l)
		}
	}
}

// texts returns a chart's texts, one a line.
func texts(t *testing.T, c chart.Chart) (text string) {
	t.Helper()
	all, _ := labels(t, c)
	for _, l := range all {
		text += "\n" + l.text
	}
	return text + "\n"
}

func randomLabel(random *rand.Rand) string {
	words := []string{
		"duplicates:100", "4 workers,", "of", "merge/type=gpu/keys=zipf:1.0/", strings.Repeat("W", 40),
		"注文と顧客の結合テーブル", "заказы", "طلبات", "🚀", "<a&b>",
	}
	var text string
	for range 1 + random.IntN(12) {
		text += words[random.IntN(len(words))] + strings.Repeat(" ", random.IntN(2))
	}
	return text
}

// everyKind returns a chart of each kind, with values of any size and with name for each text.
func everyKind(random *rand.Rand, name func() string) []chart.Chart {
	span := 1 + 8*random.Float64()
	value := func() float64 { return math.Pow(10, span*random.Float64()) }
	lines := chart.Lines{
		Title: name(), X: chart.Axis{Label: name()}, Y: chart.Axis{Label: name(), Unit: chart.Rate}, Note: name(),
	}
	shares := chart.Shares{Title: name(), Label: name(), Parts: []string{name(), name()}}
	ratios := chart.Ratios{Title: name(), Label: name()}
	heat := chart.Heat{Title: name(), Ranks: 2 + random.IntN(20)}
	for range 1 + random.IntN(chart.MostSeries) {
		s, group := chart.Series{Label: name()}, chart.RatioGroup{Heading: name()}
		for x := range 4 {
			s.Points = append(s.Points, chart.Point{X: float64(x), Y: value()})
			s.PointLabels = append(s.PointLabels, "100%")
			group.Ratios = append(group.Ratios, chart.Ratio{Label: name(), Value: value() / 5})
		}
		lines.Series, ratios.Groups = append(lines.Series, s), append(ratios.Groups, group)
		lines.Marks = append(lines.Marks, chart.Tick{At: float64(random.IntN(4)), Label: name()})
		shares.Bars = append(shares.Bars, chart.Bar{Label: name(), NS: []float64{value(), value()}})
	}
	for i := range 40 {
		lines.X.Ticks = append(lines.X.Ticks, chart.Tick{At: float64(i) / 13, Label: "2026-01-14 c000012"})
	}
	for i := range heat.Ranks * heat.Ranks {
		heat.Cells = append(heat.Cells, chart.Cell{From: i / heat.Ranks, To: i % heat.Ranks, Rate: value()})
	}
	return []chart.Chart{lines, shares, ratios, heat}
}

func TestLabelsAreWholeInsideThePictureAndApart(t *testing.T) {
	squeeze := strings.NewReplacer(" ", "", "\n", "").Replace
	for seed := range uint64(15) {
		random := rand.New(rand.NewPCG(seed, 0))
		var names []string
		var drawn string
		for _, c := range everyKind(random, func() string {
			names = append(names, fmt.Sprint(len(names), randomLabel(random)))
			return names[len(names)-1]
		}) {
			all, view := labels(t, c)
			for i, l := range all {
				drawn += squeeze(l.text)
				if l.left < 0 || l.bottom < 0 || l.right > view.right || l.top > view.top {
					t.Fatalf("seed %d, %T: %v lies outside %v", seed, c, l, view)
				}
				for _, m := range all[:i] {
					if l.left < m.right && m.left < l.right && l.bottom < m.top && m.bottom < l.top {
						t.Fatalf("seed %d, %T: %v covers %v", seed, c, l, m)
					}
				}
			}
		}
		for _, name := range names {
			if !strings.Contains(drawn, squeeze(name)) {
				t.Fatalf("seed %d: %q is not drawn whole", seed, name)
			}
		}
	}
}

func TestTextGetsTheWidthOfItsCharacters(t *testing.T) {
	// In a title's 12 points. A digit of Arial is 0.556 of the size wide, and an ideograph is square.
	for title, want := range map[string]float64{"0000": 4 * 0.556 * 12, "結合結合": 4 * 12} {
		all, _ := labels(t, chart.Heat{Title: title, Ranks: 2, Cells: []chart.Cell{{To: 1, Rate: 1}}})
		l := all[slices.IndexFunc(all, func(l label) bool { return l.text == title })]
		if got := l.right - l.left; math.Abs(got-want) > 0.1 {
			t.Errorf("%q is %.2f wide, want %.2f", title, got, want)
		}
	}
}

func linesOf(unit chart.Unit, series ...[]float64) chart.Lines {
	l := chart.Lines{X: chart.Axis{Label: "x"}, Y: chart.Axis{Label: "y", Unit: unit}}
	for _, values := range series {
		var s chart.Series
		for i, y := range values {
			s.Points = append(s.Points, chart.Point{X: float64(i + 1), Y: y})
		}
		l.Series = append(l.Series, s)
	}
	return l
}

func TestAHundredfoldDifferenceGetsALogScaleThatSaysSo(t *testing.T) {
	heat := func(fastest float64) chart.Heat {
		return chart.Heat{Ranks: 2, Cells: []chart.Cell{{To: 1, Rate: 1}, {From: 1, Rate: fastest}}}
	}
	wide := linesOf(chart.Time, []float64{1, 1})
	wide.Series[0].Points[1].X = 100
	for name, test := range map[string]struct {
		chart chart.Chart
		says  string // empty for linear scales
	}{
		"99 times":          {linesOf(chart.Time, []float64{1, 2}, []float64{50, 99}), ""},
		"100 times":         {linesOf(chart.Time, []float64{1, 2}, []float64{50, 100}), "y (log scale)"},
		"horizontally":      {wide, "x (log scale)"},
		"a share from zero": {linesOf(chart.Percent, []float64{0, 1, 100}), ""},
		"with a zero":       {linesOf(chart.Time, []float64{0, 2}, []float64{0, 200}), "Points at zero are left out"},
		"alike cells":       {heat(99), ""},
		"unlike cells":      {heat(100), "colours are on a log scale"},
	} {
		text := texts(t, test.chart)
		if strings.Contains(text, "log scale") != (test.says != "") || !strings.Contains(text, test.says) {
			t.Errorf("%s: want %q in:%s", name, test.says, text)
		}
	}
}

func TestALinearAxisHasOneUnit(t *testing.T) {
	for want, c := range map[string]chart.Lines{
		"0 ms,0.5 ms,1 ms,1.5 ms,2 ms":                linesOf(chart.Time, []float64{1e5, 2e6}),
		"0 GiB/s,0.5 GiB/s,1 GiB/s,1.5 GiB/s,2 GiB/s": linesOf(chart.Rate, []float64{1 << 27, 2 << 30}),
	} {
		if text := strings.ReplaceAll(texts(t, c), "\n", ","); !strings.Contains(text, ","+want+",") {
			t.Errorf("no %s in %s", want, text)
		}
	}
}
