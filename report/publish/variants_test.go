package publish_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
	"github.com/shufflebench/shufflebench/report/publish"
)

const variantsHeading = "Variants of the exchange"

func flat(text string) string { return strings.Join(strings.Fields(text), " ") }

func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// variant returns a suite's merge over a network, with a flag for each letter: Batches, Filter, Compress.
func variant(letters string) report.Run {
	r := fixture.HostMerge(2)
	r.Transport = "tcp"
	for i := range r.Links {
		r.Links[i].Transport, r.Links[i].Medium = "tcp", report.Network
	}
	batches, filter, compress := 1, strings.Contains(letters, "F"), strings.Contains(letters, "C")
	if filter {
		r = fixture.Filtered(r)
	}
	if compress {
		r = fixture.Compressed(r)
	}
	if strings.Contains(letters, "B") {
		r, batches = fixture.Batched(r), 4
	}
	r.Case = fmt.Sprintf("m/batches=%d/bloom-filter=%v/compress=%v", batches, filter, compress)
	return r
}

// taking returns a launch of a variant for each time in milliseconds, a second apart.
func taking(letters string, ms ...float64) (runs []report.Run) {
	for i, each := range ms {
		r := variant(letters)
		r.WallNS, r.Started = []int64{int64(each * 1e6)}, r.Started.Add(time.Duration(i)*time.Second)
		runs = append(runs, r)
	}
	return runs
}

// around returns eight launches within 1% of a time.
func around(letters string, ms float64) []report.Run {
	times := make([]float64, 8)
	for i := range times {
		times[i] = ms * (1 + float64(i-3)/400)
	}
	return taking(letters, times...)
}

// failing returns what a suite records of a variant's failed launch.
func failing(letters string) []report.Run {
	r := variant(letters)
	return []report.Run{{
		Benchmark: r.Benchmark, Case: r.Case, Workers: r.Workers, Command: r.Command, Started: r.Started, Error: "lost",
	}}
}

func edited(runs []report.Run, edit func(*report.Run)) []report.Run {
	for i := range runs {
		edit(&runs[i])
	}
	return runs
}

// section returns the comparison of variants in the summary, with single spaces; "" if there is none.
func section(t *testing.T, runs ...[]report.Run) string {
	t.Helper()
	_, text, _ := strings.Cut(summary(t, slices.Concat(runs...)), variantsHeading)
	return flat(text)
}

func TestVariantsMatchTheirGoldenFile(t *testing.T) {
	var runs []report.Run
	for i, letters := range []string{"", "C", "F", "FC", "B", "BC", "BF", "BFC"} {
		runs = append(runs, around(letters, []float64{100, 70, 85, 60, 90, 55, 75, 45}[i])...)
	}
	runs = append(runs, edited(slices.Concat(around("", 20), around("B", 20.2), around("C", 26), failing("F")),
		func(r *report.Run) {
			r.Case, r.Command = "few-"+r.Case, append(r.Command, "--frac-match", "0.1")
			if !r.Failed() {
				r.Params["frac-match"] = "0.1"
			}
		})...)
	_, text, _ := strings.Cut(summary(t, runs), variantsHeading)
	fixture.Golden(t, "variants.md", text)
}

func TestEveryFormWithEnginesNamesTheWinner(t *testing.T) {
	runs := slices.Concat(around("", 100), around("C", 50))
	var full, terminal strings.Builder
	if publish.Markdown(&full, runs) != nil || publish.Summary(&terminal, runs, false) != nil {
		t.Fatal("no report")
	}
	for _, text := range []string{full.String(), terminal.String(), summary(t, runs), folder(t, t.TempDir(), runs)} {
		expect(t, flat(text), variantsHeading, "On this link (tcp, network), --compress wins")
	}
}

func TestOnlyCasesThatDifferInNothingElseAreCompared(t *testing.T) {
	for name, edit := range map[string]func(*report.Run){
		"tables":    func(r *report.Run) { r.Params["chunk-size"] = "8" },
		"method":    func(r *report.Run) { r.Params["broadcast-join"] = "true" },
		"transport": func(r *report.Run) { r.Transport = "ucx" },
		"medium":    func(r *report.Run) { r.Links[0].Medium, r.Links[1].Medium = report.Loopback, report.Loopback },
		"workers":   func(r *report.Run) { r.Workers = 3 },
		"host":      func(r *report.Run) { r.Machines[0].Host = "node7" },
		"processor": func(r *report.Run) { r.Machines[0].CPU = "Chip 10" },
		"build":     func(r *report.Run) { r.Versions["commit"] = "fffffff" },
		"label":     func(r *report.Run) { r.Label = "other" },
		"variable":  func(r *report.Run) { r.Environment = map[string]string{"UCX_TLS": "tcp"} },
	} {
		if text := section(t, around("", 100), edited(around("C", 50), edit)); text != "" {
			t.Errorf("another %s is compared: %s", name, text)
		}
	}
	if text := section(t, everything("a"), engines("mine")); text != "" {
		t.Error(text)
	}
}

func TestCasesAreComparedWhateverTheyAreCalled(t *testing.T) {
	for _, names := range [][3]string{{"", "", ""}, {"base", "packed", "split"}} {
		call := func(i int) func(*report.Run) { return func(r *report.Run) { r.Case = names[i] } }
		expect(t, section(t, edited(around("", 100), call(0)), edited(around("C", 50), call(1)), edited(failing("B"), call(2))),
			"--compress wins", "--batches 4 (failed)")
	}
}

func TestEachLinkGetsItsOwnAnswerAndName(t *testing.T) {
	for caption, edit := range map[string]func(*report.Run){
		"hosts=node7":          func(r *report.Run) { r.Machines[0].Host, r.Case = "node7", "far-"+r.Case },
		"label=fast":           func(r *report.Run) { r.Label = "fast" },
		"case=m/interface=ib0": func(r *report.Run) { r.Case += "/interface=ib0" },
	} {
		text := section(t, around("", 100), around("C", 50), edited(slices.Concat(around("", 10), around("C", 20)), edit))
		first, second, _ := strings.Cut(text, caption)
		expect(t, first, "--compress wins")
		expect(t, second, "plain wins")
	}
}

func TestAUsersTextStaysTextAmongVariants(t *testing.T) {
	text := section(t, edited(slices.Concat(around("", 100), around("B", 50)), func(r *report.Run) {
		r.Label, r.Transport = fixture.Hostile, fixture.Hostile
		if r.Params["batches"] != "" {
			r.Params["batches"] = fixture.Hostile
		}
	}))
	expect(t, text, "wins")
	for _, raw := range []string{" <img", " [l]", ")|a", "\x1b", "@all"} {
		if strings.Contains(text, raw) {
			t.Errorf("%q is not escaped in %s", raw, text)
		}
	}
}

func TestTheCompactFormSaysWhatItLeavesOut(t *testing.T) {
	var runs []report.Run
	for i := range 32 {
		runs = append(runs, edited(slices.Concat(taking("", 2), taking("C", 1)), func(r *report.Run) { r.Label = fmt.Sprint(i) })...)
	}
	if text := section(t, runs); strings.Count(text, "On this link") != 30 || !strings.Contains(text, "has 4 more rows") {
		t.Error(text)
	}
}

func TestVariantsStandBesideOtherEngines(t *testing.T) {
	plain := taking("", 100)
	expect(t, flat(summary(t, slices.Concat(plain, taking("BFC", 50), []report.Run{fixture.ByEngine("polars", plain[0], 2)}))),
		"| 2 workers over tcp, batches=4, bloom-filter=true, compress=true | 50.0 ms | 1.00 | itself |",
		"| 2 workers over tcp | 100 ms | 2.00 | native CPU |", "| 200 ms | 4.00 | native CPU |")
}
