package gate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

func polars() report.Run { return named("join", fixture.ByEngine("polars", fixture.HostMerge(2), 1)) }

// polarsAfter compares a run of Polars with one that is edited, and factor times as slow.
func polarsAfter(factor float64, edit func(*report.Run)) *gate.Comparison {
	after := polars()
	edit(&after)
	return gate.Compare(ten(1, polars(), 1), ten(2, after, factor), gate.Options{})
}

func TestAnEngineIsGatedOnTimeAndMemory(t *testing.T) {
	peak := func(bytes int64) func(*report.Run) { return func(r *report.Run) { r.Engine.PeakBytes = bytes } }
	expect(t, polarsAfter(1, peak(1<<30)), 0, gate.Unchanged, "")
	expect(t, polarsAfter(1.5, peak(1<<30)), 1, gate.Regressed, "time up")
	expect(t, polarsAfter(1, peak(3<<29)), 1, gate.Regressed, "peak memory up 50%")
	expect(t, polarsAfter(1, peak(0)), 5, gate.Missing, "peak memory")

	larger := polars()
	larger.Engine.PeakBytes *= 2
	expect(t, comparePairs(12, polars(), larger, 1), 1, gate.Regressed, "peak memory up 100%")
}

func TestAnEnginesSettingsAndVersionAreDifferences(t *testing.T) {
	c := polarsAfter(2, func(r *report.Run) { r.Engine.Settings["threads"], r.Versions["polars"] = "1", "1.45.0" })
	expect(t, c, 1, gate.Regressed, "time up")
	want := []string{"engine's threads was 16, is 1", "polars was 1.44.2, is 1.45.0"}
	if got := c.Cases[0].Differences; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOursAndAnotherEngineAreGatedOnlyOnTime(t *testing.T) {
	native, unknownPeak := named("join", fixture.HostMerge(2)), polars()
	unknownPeak.Engine.PeakBytes = 0
	for _, sides := range [][2]report.Run{{native, polars()}, {polars(), native}, {native, unknownPeak}} {
		expect(t, comparePairs(12, sides[0], sides[1], 1), 0, gate.Unchanged, "")
		c := comparePairs(12, sides[0], sides[1], 2)
		expect(t, c, 1, gate.Regressed, "time up")
		if one := c.Cases[0]; len(one.Metrics) != 1 || strings.Contains(one.Reason, "path") || one.Phase != "" {
			t.Errorf("%+v", one)
		}
	}
	var out strings.Builder
	if err := comparePairs(12, native, polars(), 1).Print(&out, gate.PrintOptions{}); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); !strings.Contains(text, "--engine was native, is polars") ||
		!strings.Contains(text, "peak memory is not compared") || strings.Contains(text, "transport") {
		t.Error(text)
	}
	expect(t, gate.Compare(ten(1, native, 1), ten(2, polars(), 1), gate.Options{}), 5, gate.NotComparable, "--engine")
}

func TestAnEngineDoesNotMeetABandwidthLimit(t *testing.T) {
	c := polarsAfter(1, func(r *report.Run) { r.Limits.MinBandwidth = 1 })
	expect(t, c, 1, gate.Regressed, "another engine gives no bandwidth")
}
