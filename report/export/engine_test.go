package export_test

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/export"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

func exportedEngine(t *testing.T, write func(io.Writer, []report.Run) error, name string) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, []report.Run{fixture.ByEngine(name, fixture.HostMerge(2), 2)}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAnEngineExportsOnlyTheFiguresThatItHas(t *testing.T) {
	const name = "type=cpu/workers=2/chunk-size=4194304/engine=polars/how=inner"
	want := "BenchmarkMerge/" + name + " 20 20400000.0 ns/op 13158600784 B/s 1073741824 process-peak-B\n"
	if got := exportedEngine(t, export.GoBenchmark, "polars"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	var metrics []string
	for _, write := range []func(io.Writer, []report.Run) error{export.SmallerIsBetter, export.BiggerIsBetter} {
		var entries []struct{ Name string }
		if err := json.Unmarshal([]byte(exportedEngine(t, write, "polars")), &entries); err != nil {
			t.Fatal(err)
		}
		for _, e := range entries {
			metrics = append(metrics, strings.TrimPrefix(e.Name, "merge/"+name+" "))
		}
	}
	if want := []string{"time", "process peak memory", "throughput"}; !slices.Equal(metrics, want) {
		t.Errorf("got %q, want %q", metrics, want)
	}

	rows, err := csv.NewReader(strings.NewReader(exportedEngine(t, export.CSV, "polars"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for column, want := range map[string]string{
		"engine": "polars", "p50_ns": "20400000", "process_peak_bytes": "1073741824",
		"peak_bytes": "", "engine_bytes": "", "bandwidth_bytes_per_s": "", "join_p50_ns": "", "transport": "",
	} {
		if got := rows[1][slices.Index(rows[0], column)]; got != want {
			t.Errorf("%s is %q, want %q", column, got, want)
		}
	}
}

func TestAnEnginesNameStaysTextInExports(t *testing.T) {
	for _, write := range []func(io.Writer, []report.Run) error{
		export.GoBenchmark, export.JUnit, export.SmallerIsBetter,
	} {
		if text := exportedEngine(t, write, fixture.Hostile); !strings.Contains(text, "engine==cmd%28%29%7Ca%0A%23") {
			t.Error(text)
		}
	}
	rows, err := csv.NewReader(strings.NewReader(exportedEngine(t, export.CSV, fixture.Hostile))).ReadAll()
	if err != nil || !strings.HasPrefix(rows[1][slices.Index(rows[0], "engine")], "'=cmd()") {
		t.Errorf("got %q, %v", rows, err)
	}
}
