package publish_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

func TestANewBenchmarkNeedsOnlyItsTableEntry(t *testing.T) {
	usual := benchmarks.All
	defer func() { benchmarks.All = usual }()
	benchmarks.All = append(slices.Clone(usual), benchmarks.Benchmark{Name: "sort", Title: "Sort", Counts: benchmarks.Rows})

	sorted, dir := fixture.Merge(2), t.TempDir()
	sorted.Benchmark = "sort"
	file := filepath.Join(dir, "runs.json")
	if err := report.Write(file, []report.Run{fixture.Merge(2), sorted}); err != nil {
		t.Fatal(err)
	}
	runs, err := report.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	text := folder(t, dir, runs)
	for _, want := range []string{"## Sort", "| sort ", "sort on the GPU", "plots/phases.svg", "plots/phases-2.svg"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
