package export_test

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/export"
	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

// names would collide, or be misread, if they were only stripped of what is awkward.
var names = []string{fixture.Hostile, "a b", "a_b", "a%20b", "workers-2", "workers-4", "x;=1+1", "-1"}

// runs returns two launches under each name, a ping-pong, and two failures.
func runs() []report.Run {
	var all []report.Run
	for _, name := range names {
		run := fixture.Merge(2)
		run.Case, run.Command = name, []string{name}
		all = append(all, run, run)
	}
	failed := report.Run{Benchmark: report.Merge, Case: "a b", Error: fixture.Hostile, WallNS: []int64{5}}
	return append(all, fixture.PingPong(8), failed, failed)
}

func exported(t *testing.T, write func(io.Writer, []report.Run) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, runs()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestGoFormatHasALinePerLaunchAndNothingThatSplitsATable(t *testing.T) {
	launches := map[string]int{}
	for reader := benchfmt.NewReader(strings.NewReader(exported(t, export.GoBenchmark)), "export"); reader.Scan(); {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			t.Fatalf("not a result: %v", reader.Result())
		}
		_, parts := result.Name.Parts()
		if len(result.Config) > 0 || parts[len(parts)-1][0] == '-' {
			t.Errorf("%s has configuration or a GOMAXPROCS part", result.Name)
		}
		want := 10.2e-3
		if string(result.Name.Base()) == "SendRecv" {
			want = 1021e-9
		}
		if seconds, _ := result.Value("sec/op"); math.Abs(seconds/want-1) > 1e-9 {
			t.Errorf("%s: %v s, want %v", result.Name, seconds, want)
		}
		launches[result.Name.String()]++
	}
	if len(launches) != len(names)+1 || launches["Merge/workers%2D2"] != 2 {
		t.Errorf("got %v", launches)
	}
}

func TestCSVHasNoFormulasAndNoFiguresOfFailedRuns(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(exported(t, export.CSV))).ReadAll()
	if err != nil || len(rows) != 1+len(runs()) {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for _, cell := range slices.Concat(rows...) {
		if regexp.MustCompile(`(^|;)\s*[-=+@]|[\x00-\x1f]`).MatchString(cell) {
			t.Errorf("unsafe cell %q", cell)
		}
	}
	p50 := slices.Index(rows[0], "p50_ns")
	if rows[1][p50] != "10200000" || rows[len(rows)-1][p50] != "" || !strings.HasPrefix(rows[1][0], "'=cmd()") {
		t.Errorf("got %q and %q", rows[1], rows[len(rows)-1])
	}
}

func TestActionFilesHaveOneDirectionEach(t *testing.T) {
	for units, write := range map[string]func(io.Writer, []report.Run) error{"ns bytes": export.SmallerIsBetter, "bytes/s": export.BiggerIsBetter} {
		var entries []struct {
			Name, Unit string
			Value      float64
		}
		if err := json.Unmarshal([]byte(exported(t, write)), &entries); err != nil || len(entries) != 2*len(names)+1 {
			t.Fatalf("%d entries, %v", len(entries), err)
		}
		seen := map[string]bool{}
		for _, e := range entries {
			if seen[e.Name] || strings.ContainsAny(e.Name, "`|<@\n") || !slices.Contains(strings.Fields(units), e.Unit) || e.Value <= 0 {
				t.Errorf("bad entry %+v", e)
			}
			seen[e.Name] = true
		}
	}
}

// junit checks that names are unique, and counts tests, failures, errors and skips.
func junit(t *testing.T, text string) [4]int {
	t.Helper()
	var file struct {
		Suite struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
			Errors   int `xml:"errors,attr"`
			Skipped  int `xml:"skipped,attr"`
			Cases    []struct {
				Name string `xml:"name,attr"`
			} `xml:"testcase"`
		} `xml:"testsuite"`
	}
	if err := xml.Unmarshal([]byte(text), &file); err != nil || strings.Contains(text, "<img") {
		t.Fatalf("%v in:\n%s", err, text)
	}
	s, unique := file.Suite, map[string]bool{}
	for _, c := range s.Cases {
		unique[c.Name] = true
	}
	if len(unique) != s.Tests {
		t.Errorf("%d names for %d tests in:\n%s", len(unique), s.Tests, text)
	}
	return [4]int{s.Tests, s.Failures, s.Errors, s.Skipped}
}

func TestJUnitNamesAreUniqueAndVerdictsKept(t *testing.T) {
	if got, want := junit(t, exported(t, export.JUnit)), [4]int{len(names) + 3, 0, 2, 0}; got != want {
		t.Errorf("results: got %v, want %v", got, want)
	}
	launches := func(factor float64) []report.Run {
		return append(runs(), fixture.Launches(fixture.Random(1), fixture.Merge(4), 10, factor, 0.01)...)
	}
	var out strings.Builder
	if err := export.ComparisonJUnit(&out, gate.Compare(launches(1), launches(2), gate.Options{})); err != nil {
		t.Fatal(err)
	}
	if got, want := junit(t, out.String()), [4]int{len(names) + 2, 1, 1, len(names)}; got != want {
		t.Errorf("comparison: got %v, want %v", got, want)
	}
}
