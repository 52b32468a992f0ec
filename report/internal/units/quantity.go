package units

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// A Quantity is a figure for a table. It has no unit yet, since that depends on the
// figures around it: see [Format]. The zero Quantity is an empty cell.
type Quantity struct {
	kind       *kind
	values     []float64 // in the kind's smallest unit; two for a range
	mark, note string
}

// Nanoseconds returns a time.
func Nanoseconds[T int64 | float64](ns T) Quantity { return times.of(float64(ns)) }

// Size returns a number of bytes that may be rounded.
func Size[T int64 | float64](bytes T) Quantity { return sizes.of(math.Trunc(float64(bytes))) }

// ExactSize returns a number of bytes that is never rounded, such as a message's.
func ExactSize(bytes int64) Quantity { return exactSizes.of(float64(bytes)) }

// BytesPerSecond returns a rate. One that is not above zero shows as [None].
func BytesPerSecond(rate float64) Quantity {
	if rate <= 0 {
		rate = math.NaN()
	}
	return rates.of(rate)
}

// To returns the range from q to end, which is in q's terms: nanoseconds for a time.
func (q Quantity) To(end float64) Quantity {
	q.values = append(slices.Clip(q.values), end)
	return q
}

// Marked returns q with text before it, such as "*".
func (q Quantity) Marked(mark string) Quantity {
	q.mark = mark
	return q
}

// Noted returns q with a note after it, in parentheses. An empty note adds nothing.
func (q Quantity) Noted(note string) Quantity {
	if note != "" {
		q.note = " (" + note + ")"
	}
	return q
}

// String words q by itself, outside a table.
func (q Quantity) String() string { return Format([][]Quantity{{q}})[0][0] }

type unit struct {
	name string
	size float64
}

// A kind is what quantities must share to have one unit.
type kind struct {
	units []unit // ascending
	// least is the smallest figure that is written rather than take a smaller unit.
	least float64
	// decimals is the fewest that a rounded figure has.
	decimals int
}

var (
	binaryUnits = []unit{{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}, {"TiB", 1 << 40}}

	times      = &kind{units: []unit{{"ns", 1}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}}, least: 1e-3}
	sizes      = &kind{units: binaryUnits, least: 1e-3, decimals: 2}
	exactSizes = &kind{units: binaryUnits}
	rates      = &kind{
		units: []unit{{"B/s", 1}, {"KiB/s", 1 << 10}, {"MiB/s", 1 << 20}, {"GiB/s", 1 << 30}},
		least: 1e-6, decimals: 2,
	}
)

func (k *kind) of(value float64) Quantity { return Quantity{kind: k, values: []float64{value}} }

// Format words the quantities of a table, given by column. All times get one unit, and so
// do all sizes and all rates, so that figures compare by eye down a column and across a
// row. Each keeps at least three significant digits. Exact sizes get a unit for each column,
// the largest in which they are all whole.
func Format(columns [][]Quantity) [][]string {
	all := slices.Concat(columns...)
	chosen := map[*kind]unit{times: times.unitFor(all), sizes: sizes.unitFor(all), rates: rates.unitFor(all)}
	texts := make([][]string, len(columns))
	for i, column := range columns {
		chosen[exactSizes] = exactSizes.unitFor(column)
		for _, q := range column {
			texts[i] = append(texts[i], q.in(chosen[q.kind]))
		}
	}
	return texts
}

// unitFor returns the unit for those of the quantities that are of kind k. It is the one
// that suits their median, unless the smallest would then have too many leading zeros.
func (k *kind) unitFor(quantities []Quantity) unit {
	var values []float64
	for _, q := range quantities {
		for _, v := range q.values {
			if q.kind == k && v != 0 && finite(v) {
				values = append(values, math.Abs(v))
			}
		}
	}
	if len(values) == 0 {
		return k.units[0]
	}
	slices.Sort(values)
	suits := func(u unit) bool { return values[len(values)/2] >= u.size }
	switch k {
	case rates: // a sweep is read for its peak, which Rate gives in GiB/s from 0.1 up
		suits = func(u unit) bool { return values[len(values)-1] >= u.size/10 }
	case exactSizes:
		suits = func(u unit) bool {
			return !slices.ContainsFunc(values, func(v float64) bool { return math.Mod(v, u.size) != 0 })
		}
	}
	for _, u := range slices.Backward(k.units) {
		if suits(u) && values[0] >= k.least*u.size {
			return u
		}
	}
	return k.units[0]
}

func (q Quantity) in(u unit) string {
	if q.kind == nil {
		return ""
	}
	var figures []string
	for _, v := range q.values {
		if !finite(v) {
			return q.mark + None
		}
		figures = append(figures, q.kind.digits(v/u.size)+" "+u.name)
	}
	return q.mark + strings.Join(figures, " to ") + q.note
}

// digits writes a figure with thousands separators and no exponent. As in [Bytes], a size
// has no decimals when it is exact.
func (k *kind) digits(v float64) string {
	if v < 0 {
		return "-" + k.digits(-v)
	}
	decimals := 0
	if exact := v == math.Trunc(v) && (k == sizes || k == exactSizes); v != 0 && !exact {
		// The exponent is that of the rounded figure: 9.996 is 10.0, not 10.00.
		_, text, _ := strings.Cut(strconv.FormatFloat(v, 'e', 2, 64), "e")
		exponent, _ := strconv.Atoi(text)
		decimals = max(k.decimals, 2-exponent)
	}
	text := strconv.FormatFloat(v, 'f', decimals, 64)
	whole, _, _ := strings.Cut(text, ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil { // beyond any measurement, but a result file can say anything
		return text
	}
	return humanize.Comma(n) + text[len(whole):]
}
