package publish_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
	"github.com/shufflebench/shufflebench/report/publish"
)

// lasting returns a run whose iterations all take that many milliseconds.
func lasting(ms int64, r report.Run) report.Run {
	r.WallNS = slices.Repeat([]int64{ms * 1e6}, len(r.WallNS))
	return r
}

// engines returns a case for each kind of reference, and a failure. One engine has
// text as its name, version and setting.
func engines(text string) []report.Run {
	cpu, gpu, broadcast := lasting(40, fixture.HostMerge(2)), lasting(5, fixture.Merge(2)), fixture.HostMerge(2)
	broadcast.Params["broadcast-join"] = "true"
	oneThread, own := fixture.ByEngine("polars", cpu, 30), fixture.ByEngine(text, cpu, 0.5)
	oneThread.Params["threads"], oneThread.Engine.Settings["threads"] = "1", "1"
	own.Params["engine-command"], own.Versions[text], own.Engine.Settings[text] = text, text, text
	failed := fixture.ByEngine("pandas", cpu, 0.1)
	failed.Error = "out of memory"

	dataset := func(name string, r report.Run) report.Run {
		r.Params["dataset"] = name
		return r
	}
	onlyGPU := dataset("dbbench-q1", lasting(4, fixture.Merge(1)))
	noNative := dataset("dbbench-q2", fixture.HostMerge(1))
	cluster := fixture.ByEngine("dask", noNative, 6)
	cluster.Params["scheduler-address"], cluster.Engine.PeakBytes = "head:8786", 0
	runs := []report.Run{
		fixture.ByEngine("polars", cpu, 3), lasting(60, broadcast), cpu, gpu, fixture.ByEngine("cudf", gpu, 2),
		oneThread, own, failed,
		onlyGPU, fixture.ByEngine("polars", dataset("dbbench-q1", lasting(100, fixture.HostMerge(1))), 1),
		cluster, fixture.ByEngine("duckdb", noNative, 2),
	}
	for i := range runs {
		runs[i].Case = fmt.Sprint("case-", i)
	}
	return runs
}

func summary(t *testing.T, runs []report.Run) string {
	t.Helper()
	var out strings.Builder
	if err := publish.Summary(&out, runs, true); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEnginesMatchTheirGoldenFile(t *testing.T) {
	runs := engines("mine")
	again := lasting(132, runs[0])
	fixture.Golden(t, "engines.md", summary(t, append(runs, again)))
}

func TestTheFullReportPlotsAndDefinesRatiosOnlyWithEngines(t *testing.T) {
	dir := t.TempDir()
	with, without := folder(t, dir, engines("mine")), folder(t, t.TempDir(), everything("a"))
	for _, part := range []string{"## Engines", "plots/engines.svg", "ours includes partition", "(processes)"} {
		if !strings.Contains(with, part) || strings.Contains(without, part) {
			t.Errorf("%q is not in exactly the report with engines", part)
		}
	}
	picture := read(t, filepath.Join(dir, "plots/engines.svg"))
	for _, part := range []string{"ratio to native CPU", "ratio to the fastest, duckdb", ">30.0<", ">0.500<"} {
		if !strings.Contains(picture, part) {
			t.Errorf("the plot lacks %q", part)
		}
	}
}

func TestRowsOfOneEngineSayHowTheyDiffer(t *testing.T) {
	native := fixture.HostMerge(2)
	a, b := fixture.ByEngine("dask", native, 2), fixture.ByEngine("dask", native, 3)
	a.Versions["pandas"], b.Versions["pandas"] = "2.3", "3.0"
	text := strings.Join(strings.Fields(summary(t, []report.Run{native, a, b})), " ")
	for _, want := range []string{"| pandas=2.3 | 20.4 ms | 2.00 |", "| pandas=3.0 | 30.6 ms | 3.00 |"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestEnginesScaleWithInputButNotWithParts(t *testing.T) {
	var runs []report.Run
	for _, engine := range []string{"polars", "duckdb"} {
		larger := fixture.HostMerge(2)
		larger.InputBytes *= 3
		for _, native := range []report.Run{fixture.HostMerge(1), fixture.HostMerge(2), larger} {
			runs = append(runs, fixture.ByEngine(engine, native, 2))
		}
	}
	dir := t.TempDir()
	if text := folder(t, dir, runs); strings.Contains(text, "plots/scaling.svg") {
		t.Error("parts are plotted as workers")
	}
	picture := read(t, filepath.Join(dir, "plots/scaling-size.svg"))
	for _, series := range []string{">CPU, polars, tables in 2 parts<", ">CPU, duckdb, tables in 2 parts<"} {
		if !strings.Contains(picture, series) {
			t.Errorf("no series %s", series)
		}
	}
}

func TestAnEnginesUpgradeIsAStepInItsTrend(t *testing.T) {
	var runs []report.Run
	for _, native := range history("nightly", 8, 4) {
		run := fixture.ByEngine("polars", native, 1)
		if run.Started.Before(fixture.Start.AddDate(0, 0, 4)) {
			run.Versions["polars"] = "1.43.2"
		}
		runs = append(runs, run)
	}
	text := summary(t, runs)
	if !strings.Contains(text, "**Step:**") || !strings.Contains(text, "polars was 1.43.2, is") {
		t.Error(text)
	}
}
