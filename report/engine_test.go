package report_test

import (
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

func polars() report.Run { return fixture.ByEngine("polars", fixture.HostMerge(2), 3) }

func TestAnEnginesReportMatchesItsGoldenFile(t *testing.T) {
	onGPU := fixture.ByEngine("cudf", fixture.Merge(1), 2)
	fixture.Golden(t, "engine.txt", printed(t, report.PrintOptions{}, polars(), onGPU))
}

func TestTheHarnessAddsTheMedianOfTheIterationsRatios(t *testing.T) {
	run := polars()
	run.WallNS, run.Engine.OwnNS = []int64{110, 300, 400}, []int64{100, 150, 390}
	expect(t, words(t, run), "150 ns (p50 by the engine's clock); the harness adds 10%")
}

func TestFiguresThatAnEngineLacksAreLeftOut(t *testing.T) {
	for _, own := range [][]int64{nil, {100}, {100, 0}} {
		run := polars()
		run.WallNS, run.Engine.OwnNS, run.Engine.PeakBytes = []int64{110, 120}, own, 0
		if text := words(t, run); strings.Contains(text, "Own clock") || strings.Contains(text, "Peak memory") {
			t.Errorf("with own times %v:\n%s", own, text)
		}
	}
}

func TestAnEngineWithoutAPackageOfItsNameShowsItsPackages(t *testing.T) {
	run := polars()
	run.Engine.Name = "acero"
	run.Versions = map[string]string{"go": "go1.26", "python": "3.12.3", "pyarrow": "21.0.0"}
	expect(t, words(t, run), "Engine acero, version pyarrow 21.0.0, with threads=16")
}

func TestAFailedEngineIsNamedWithoutFigures(t *testing.T) {
	run := polars()
	run.Engine, run.Error = nil, "out of memory"
	text := words(t, run)
	expect(t, text, "merge by polars on the CPU, tables in 2 parts", "out of memory")
	if strings.Contains(text, " ms") {
		t.Error(text)
	}
}

func TestAnEnginesTextCannotSteerTheTerminal(t *testing.T) {
	run := fixture.ByEngine(fixture.Hostile, fixture.HostMerge(2), 3)
	run.Engine.Settings[fixture.Hostile], run.Versions[fixture.Hostile] = fixture.Hostile, fixture.Hostile
	text := printed(t, report.PrintOptions{}, run)
	if strings.Contains(text, "\x1b") || strings.Contains(text, "a\n#") {
		t.Errorf("%q", text)
	}
}
