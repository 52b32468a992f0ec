package report_test

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/export"
	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
	"github.com/shufflebench/shufflebench/report/publish"
)

func TestAShuffleOfOneTableIsNeverCalledAJoin(t *testing.T) {
	print := func(w io.Writer, runs []report.Run) error {
		return report.Print(w, runs, report.PrintOptions{Iterations: true})
	}
	summary := func(w io.Writer, runs []report.Run) error { return publish.Summary(w, runs, false) }
	const settings = "/chunk-size=8388608/right-chunk-size=0/shuffle-only=true"
	wrong := regexp.MustCompile(`(?i)two tables|both tables|\bjoin\b|output rows|how=`)
	for name, output := range map[string]struct {
		write func(io.Writer, []report.Run) error
		want  string
	}{
		"printed":   {print, "16,777,216 rows shuffled, verified"},
		"summary":   {summary, "shuffle only of 16,777,216 rows"},
		"published": {publish.Markdown, "the rows that all ranks received"},
		"go":        {export.GoBenchmark, settings},
		"csv":       {export.CSV, ",4590000,"}, // unpack, in the last column
	} {
		var out strings.Builder
		if err := output.write(&out, []report.Run{fixture.Shuffle(2)}); err != nil {
			t.Fatal(err)
		}
		expect(t, out.String(), output.want)
		if word := wrong.FindString(out.String()); word != "" {
			t.Errorf("%s says %q:\n%s", name, word, &out)
		}
	}
}

func TestAShuffleIsComparedOnlyWithAShuffle(t *testing.T) {
	verdict := func(before, after report.Run) gate.Case {
		before.Case, after.Case = "same", "same"
		return gate.Compare(
			fixture.Launches(fixture.Random(1), before, 10, 1, 0.01),
			fixture.Launches(fixture.Random(2), after, 10, 1, 0.01), gate.Options{}).Cases[0]
	}
	slower := fixture.Shuffle(2)
	slower.WallNS, slower.Phases[3].NS = fixture.Ramp(20, 15_000_000), fixture.Ramp(20, 9_500_000)
	if c := verdict(fixture.Shuffle(2), slower); c.Verdict != gate.Regressed || c.Phase != "unpack" {
		t.Errorf("a slower unpack gave %+v", c)
	}
	if c := verdict(fixture.Merge(2), fixture.Shuffle(2)); c.Verdict != gate.NotComparable {
		t.Errorf("a merge against a shuffle gave %+v", c)
	}
}
