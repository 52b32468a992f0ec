package cases_test

import (
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

func peersOf(runs ...report.Run) []cases.Peers {
	all, _ := cases.Group(runs)
	return cases.FindPeers(cases.Latest(cases.Lines(all)))
}

func TestOnlyTheSameJoinOnTheSameHardwareIsCompared(t *testing.T) {
	param := func(name, value string) func(*report.Run) { return func(r *report.Run) { r.Params[name] = value } }
	for name, test := range map[string]struct {
		edit func(native *report.Run)
		same bool
	}{
		"nothing":         {edit: func(*report.Run) {}, same: true},
		"transport":       {edit: func(r *report.Run) { r.Transport = "tcp" }, same: true},
		"host's name":     {edit: func(r *report.Run) { r.Machines[0].Host = "node1" }, same: true},
		"type":            {edit: func(r *report.Run) { *r = fixture.HostMerge(2) }, same: true},
		"broadcast":       {edit: param("broadcast-join", "true"), same: true},
		"spilling":        {edit: param("device-memory-limit", "1024"), same: true},
		"kind of join":    {edit: param("how", "left")},
		"seed":            {edit: param("seed", "7")},
		"unknown setting": {edit: param("later-flag", "1")},
		"shuffle":         {edit: param("shuffle-only", "true")},
		"workers":         {edit: func(r *report.Run) { r.Workers, r.Params["chunk-size"] = 1, "8388608" }},
		"result":          {edit: func(r *report.Run) { r.Rows++ }},
		"input":           {edit: func(r *report.Run) { r.InputBytes++ }},
		"CPU":             {edit: func(r *report.Run) { r.Machines[0].CPU = "Chip 10" }},
		"cores":           {edit: func(r *report.Run) { r.Machines[0].Cores = 2 }},
		"hosts":           {edit: func(r *report.Run) { r.Machines = slices.Repeat(r.Machines, 2) }},
		"GPU":             {edit: func(r *report.Run) { r.Ranks[0].Device, r.Ranks[1].Device = "Card 2", "Card 2" }},
		"failure":         {edit: func(r *report.Run) { r.Verified = false }},
	} {
		native := fixture.Merge(2)
		test.edit(&native)
		if got := len(peersOf(native, fixture.ByEngine("cudf", fixture.Merge(2), 2))) == 1; got != test.same {
			t.Errorf("with another %s, compared is %v", name, got)
		}
	}
	if found := peersOf(fixture.Merge(2), fixture.HostMerge(2)); len(found) > 0 {
		t.Errorf("native cases alone gave %v", found)
	}
}

func TestDatasetsAndFilesAreTheSameAtAnyNumberOfWorkers(t *testing.T) {
	for label, params := range map[string][2]map[string]string{
		"db-benchmark join 1, 4K rows": {
			{"dataset": "dbbench-q1", "chunk-size": "4000"}, {"dataset": "dbbench-q1", "chunk-size": "1000"},
		},
		"a.csv with b.csv": {{"left": "a.csv", "right": "b.csv"}, {"left": "a.csv", "right": "b.csv"}},
	} {
		one, four := fixture.HostMerge(1), fixture.HostMerge(4)
		one.Params, four.Params, four.Rows, four.InputBytes = params[0], params[1], one.Rows, one.InputBytes
		if found := peersOf(four, fixture.ByEngine("duckdb", one, 2)); len(found) != 1 || found[0].Label != label {
			t.Errorf("got %v, want one group of %s", found, label)
		}
	}
}

func TestACPUEngineIsComparedWithEachModelOfGPU(t *testing.T) {
	other := fixture.Merge(1)
	other.Ranks[0].Device = "Card 200"
	var labels []string
	for _, p := range peersOf(fixture.Merge(1), other, fixture.ByEngine("duckdb", fixture.HostMerge(1), 2)) {
		labels = append(labels, p.Label)
	}
	want := []string{"4,194,304 × 4,194,304 rows, GPU model=Card 100", "4,194,304 × 4,194,304 rows, GPU model=Card 200"}
	if !slices.Equal(labels, want) {
		t.Errorf("got %q, want %q", labels, want)
	}
}

func TestAnEnginesSettingsAreNotPooled(t *testing.T) {
	native := fixture.HostMerge(2)
	many, one := fixture.ByEngine("polars", native, 2), fixture.ByEngine("polars", native, 9)
	one.Engine.Settings["threads"] = "1"
	all, _ := cases.Group([]report.Run{native, many, one})
	var labels []string
	for _, c := range cases.Latest(cases.Lines(all)) {
		labels = append(labels, c.Label)
	}
	if want := []string{
		"merge/type=cpu/workers=2/transport=ipc/chunk-size=4194304",
		"merge/type=cpu/workers=2/chunk-size=4194304/engine=polars/engine's threads=16",
		"merge/type=cpu/workers=2/chunk-size=4194304/engine=polars/engine's threads=1",
	}; !slices.Equal(labels, want) {
		t.Errorf("got %q, want %q", labels, want)
	}
}
