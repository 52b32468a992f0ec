package units

import (
	"math"
	"testing"
)

func TestFiguresKeepTheirUnitsAtTheEdges(t *testing.T) {
	for _, c := range [][2]string{
		{Time(999), "999 ns"}, {Time(999.6), "1.00 µs"}, {Time(9_996_000), "10.0 ms"}, {Time(999.7e6), "1.00 s"}, {Time(math.NaN()), None},
		{Bytes(0), "0 B"}, {Bytes(1 << 20), "1 MiB"}, {Bytes(1<<20 + 1), "1.00 MiB"}, {Bytes(10_000_000), "9.54 MiB"},
		{Rate(0.75 * (1 << 30)), "0.75 GiB/s"}, {Rate(3 << 20), "3.00 MiB/s"}, {Rate(math.Inf(1)), None},
		{Plural(1, "launch"), "1 launch"}, {Plural(1200, "launch"), "1,200 launches"}, {Percent(0.052), "5.2%"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
