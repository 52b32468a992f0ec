package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/report"
)

// mustRead checks the matrix of a file, and that its warnings hold warning, or are none.
func mustRead(t *testing.T, text, want, warning string) {
	t.Helper()
	f := trafficFile{path: saved(t, text)}
	got, err := f.read()
	warnings := strings.Join(f.warnings, "\n")
	if err != nil || fmt.Sprint(got) != want || !strings.Contains(warnings, warning) || warning == "" && warnings != "" {
		t.Errorf("%.200q gives %v, %q, %v; want %s, %q", text, got, warnings, err, want, warning)
	}
}

func utf16(t *testing.T, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestATrafficFileIsReadAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{
		"0,2048\n1500,0",
		"\ufeff0,2048\r\n1500,0\r\n\r\n,\r\n  \r\n",
		` 0 , "2 KiB"` + "\n\n" + `"1.5kB", 0`,
		"0.0,2.048e+03\n1_500,0\n",
		utf16(t, "0,2048\r\n1500,0\r\n"),
		`"0";"2048"` + "\r\n1500;0\r\n;\r\n",
		utf16(t, "0\t2048\r\n1500\t0"),
		"0,\t2048\n1500,\t0",
	} {
		mustRead(t, text, "[[0 2048] [1500 0]]", "")
	}
	mustRead(t, "7EiB,1\n0,7EiB", "[[0 1] [0 0]]", "its diagonal holds over 8 EiB")
}

func TestABadTrafficFileNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "the file is empty",
		"\ufeff\r\n":                "the file is empty",
		"5":                         "at least 2",
		"0,0\n0,0":                  "nothing to time",
		"5,0\n0,5":                  "nothing to time",
		"0,1\n\n1":                  "the first row has 2 columns, but line 3 has 1",
		"0,1,2\n1,0,2":              "2 by 3",
		"0,1\n0,5\n5,0":             "no header",
		"a,b\n0,5\n5,0":             "no header",
		",0,1\n0,0,5\n1,5,0":        "no header",
		"0,1,\n1,0,":                "line 1, column 3 holds \"\": the cell is empty",
		"0,1\n1,-1":                 "line 2, column 2 holds \"-1\": a size cannot be negative",
		"0,1.5\n1,0":                "whole number of bytes",
		"0,64.000\n1,0":             "separator of thousands",
		"0,\"64,000\"\n1,0":         "separator of thousands",
		"0,NaN\n1,0":                "want a size",
		"0,1e19\n1,0":               "64 bits",
		"0,2TiB\n1,0":               "rank 0 sends 2.00 TiB to rank 1; a message is at most 1.00 TiB",
		"0;1,5KiB\n1;0":             "write decimals with a point",
		"0;1\n1,0":                  "separate all sizes by commas",
		"0,1\r1,0\r":                "carriage return",
		"0\t\t1\n":                  "the cell is empty",
		`"0" "1"`:                   "with commas between the sizes",
		strings.Repeat("1,", 2049):  "more than 2048",
		strings.Repeat("1\n", 2049): "more than 2048",
		`{"schema": 1, "runs": [`:   "truncated",
		`{"a": 1}`:                  "not a shufflebench result file",
	} {
		mustFail(t, "--traffic "+saved(t, text), exit.BadInput, want)
	}
	mustFail(t, "--traffic "+t.TempDir(), exit.BadInput, "is a directory")
	mustFail(t, "--traffic "+t.TempDir()+"/none.csv", exit.BadInput, "none.csv: no such file")
}

func mergeRun(out, back int64) report.Run {
	return report.Run{
		Benchmark: report.Merge, Workers: 2, Verified: true, WallNS: []int64{1}, Ranks: make([]report.Rank, 2),
		Links: []report.Link{{From: 0, To: 1, Bytes: out}, {From: 1, To: 0, Bytes: back}},
	}
}

func TestAResultFileGivesItsOneExchange(t *testing.T) {
	file := func(runs ...report.Run) string {
		var text strings.Builder
		if err := report.Encode(&text, runs); err != nil {
			t.Fatal(err)
		}
		return text.String()
	}
	changed := func(r report.Run, change func(*report.Run)) report.Run { change(&r); return r }
	compress := func(r *report.Run) { r.Ranks[0].UncompressedBytes = 1e6 }
	plain, packed := mergeRun(100_000, 7), changed(mergeRun(100_000, 7), compress)
	failed := changed(mergeRun(1, 1), func(r *report.Run) { r.Verified = false })
	foreign := changed(plain, func(r *report.Run) { r.Engine, r.Links = &report.Engine{}, nil })
	alone := changed(plain, func(r *report.Run) { r.Workers, r.Links = 1, nil })
	sendRecv := changed(mergeRun(1, 1), func(r *report.Run) { r.Benchmark = report.SendRecv })

	const want = "[[0 100000] [7 0]]"
	mustRead(t, file(plain, plain), want, "")
	mustRead(t, utf16(t, file(plain)), want, "")
	mustRead(t, file(failed, sendRecv, plain, foreign, alone), want, "that of run 3")
	mustRead(t, file(packed, changed(mergeRun(100_300, 9), compress)), want, "slightly different")

	for _, c := range []struct {
		runs []report.Run
		want string
	}{
		{[]report.Run{}, "no runs"},
		{[]report.Run{failed}, "only failed merges"},
		{[]report.Run{foreign}, "another engine"},
		{[]report.Run{alone}, "one worker"},
		{[]report.Run{sendRecv}, "only runs of sendrecv-bench"},
		{[]report.Run{mergeRun(0, 0)}, "nothing to time"},
		{[]report.Run{mergeRun(-1, 5)}, "negative"},
		{[]report.Run{changed(plain, func(r *report.Run) { r.Workers = 1e9 })}, "the most is 2048"},
		{[]report.Run{plain, mergeRun(100_001, 7)}, "different exchanges"},
		{[]report.Run{plain, changed(plain, func(r *report.Run) { r.Workers = 3 })}, "different exchanges"},
		{[]report.Run{packed, changed(mergeRun(103_000, 7), compress)}, "different exchanges"},
	} {
		mustFail(t, "--traffic "+saved(t, file(c.runs...)), exit.BadInput, c.want)
	}
}

func TestAReleasedMergeIsReplayed(t *testing.T) {
	paths, _ := filepath.Glob("../../ci/released/testdata/*/results/merge.json")
	if len(paths) == 0 {
		t.Fatal("found no released result")
	}
	for _, path := range paths {
		merges, err := report.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		replay := verifiedRuns(t, "--traffic "+path+briefly)[0]
		if replay.Workers != merges[0].Workers {
			t.Fatalf("%s: %d workers replayed %d", path, replay.Workers, merges[0].Workers)
		}
		for i, want := range merges[0].Ranks {
			if got := replay.Ranks[i]; got.SentBytes != want.SentBytes || got.ReceivedBytes != want.ReceivedBytes {
				t.Errorf("%s: the replay has %+v, and the merge %+v", path, got, want)
			}
		}
	}
}
