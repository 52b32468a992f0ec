package report_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

func TestATimelineMustFitItsRun(t *testing.T) {
	for timeline, want := range map[string]string{
		`{"spans":[[[0,0,5]],[]]}`:         "",
		`{"iteration":1,"spans":[[],[]]}`:  "of iteration 1",
		`{"iteration":-1,"spans":[[],[]]}`: "of iteration -1",
		`{"spans":[[]]}`:                   "has 1 ranks",
		`{"spans":[[],[[1,0,5]]]}`:         "rank 1 names phase 1",
		`{"spans":[[],[[-1,0,5]]]}`:        "rank 1 names phase -1",
		`{"spans":[[[0,0,-5]],[]]}`:        "negative time",
		`{"spans":[[["join",0,5]],[]]}`:    "holds a JSON string",
	} {
		_, err := report.Decode(strings.NewReader(`{"schema":1,"runs":[{"benchmark":"merge","verified":true,` +
			`"workers":2,"wall_ns":[5],"phases":[{"name":"join","ns":[5]}],"timeline":` + timeline + `}]}`))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", timeline, err, want)
		}
	}
}

func TestATraceMayLieBesideResults(t *testing.T) {
	dir := t.TempDir()
	create(t, filepath.Join(dir, "result.json"), `{"schema":1,"runs":[{"benchmark":"merge"}]}`)
	trace := create(t, filepath.Join(dir, "trace.json"), `{"traceEvents":[{"name":"join"}]}`)
	if runs, err := report.Read(dir); err != nil || len(runs) != 1 {
		t.Errorf("the folder: %d runs, %v", len(runs), err)
	}
	if _, err := report.Read(trace); err == nil || !strings.Contains(err.Error(), "but a trace") {
		t.Errorf("the trace: %v", err)
	}
}
