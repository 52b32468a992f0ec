package page

import (
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report/internal/units"
)

// printed returns the cells of a table's rows, as Markdown has them.
func printed(t *testing.T, rows ...[]any) (cells [][]string) {
	t.Helper()
	p := New(true)
	p.Table(strings.Split(strings.Repeat("h", len(rows[0])), ""), rows)
	var out strings.Builder
	if err := p.Flush(&out); err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(out.String()), "\n")[2:] {
		row := strings.Split(strings.Trim(line, "|"), "|")
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		cells = append(cells, row)
	}
	return cells
}

func TestAColumnHasOneUnitAndKeepsThreeDigits(t *testing.T) {
	binary := map[string]float64{"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}
	kinds := []struct {
		of        func(float64) units.Quantity
		units     map[string]float64
		tolerance float64
	}{
		{units.Nanoseconds[float64], map[string]float64{"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}, 0.005},
		{units.Size[float64], binary, 0.005},
		{units.BytesPerSecond, map[string]float64{"B/s": 1, "KiB/s": 1 << 10, "MiB/s": 1 << 20, "GiB/s": 1 << 30}, 0.005},
		{func(v float64) units.Quantity { return units.ExactSize(int64(v)) }, binary, 0},
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		values := make([][]float64, 1+random.IntN(8))
		rows := make([][]any, len(values))
		for _, kind := range kinds {
			low, span, step := 6*random.Float64(), 6*random.Float64(), float64(int(1)<<random.IntN(12))
			for i := range rows {
				v := math.Ceil(math.Pow(10, low+span*random.Float64())/step) * step
				values[i], rows[i] = append(values[i], v), append(rows[i], kind.of(v))
			}
		}
		cells := printed(t, rows...)
		for i, row := range cells {
			for j, cell := range row {
				figure, unit, _ := strings.Cut(cell, " ")
				shown, err := strconv.ParseFloat(strings.ReplaceAll(figure, ",", ""), 64)
				want := values[i][j]
				if err != nil || math.Abs(shown*kinds[j].units[unit]-want) > kinds[j].tolerance*want {
					t.Errorf("seed %d: %v is shown as %q", seed, want, cell)
				}
				if !strings.HasSuffix(cells[0][j], " "+unit) || strings.Contains(figure, "e") || len(figure) > 17 {
					t.Errorf("seed %d: %q stands under %q", seed, cell, cells[0][j])
				}
			}
		}
	}
}

func TestTextStaysAsItIsAmongQuantities(t *testing.T) {
	cells := printed(t,
		[]any{"5 ms", units.Nanoseconds(108e3).To(2e9), units.BytesPerSecond(1200 << 30).Noted("same GPU"), units.Size(0.0)},
		[]any{"7 µs", units.Nanoseconds(9.996e6).Marked("! "), units.BytesPerSecond(0), units.Size(float64(3 << 30))},
		[]any{"", units.None, units.BytesPerSecond(51 << 10), units.Quantity{}})
	for i, want := range []string{
		"5 ms|0.108 ms to 2,000 ms|1,200.00 GiB/s (same GPU)|0 GiB", "7 µs|! 10.0 ms|-|3 GiB", "|-|0.0000486 GiB/s|",
	} {
		if got := strings.Join(cells[i], "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestACellOfAnotherTypeIsAnError(t *testing.T) {
	p := New(false)
	p.Table([]string{"count"}, [][]any{{3}})
	if err := p.Flush(io.Discard); err == nil || !strings.Contains(err.Error(), "count") {
		t.Errorf("got %v", err)
	}
}
