package report_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

// storedFile was written once and must never be regenerated: it stands for the
// files that users keep.
const storedFile = "testdata/schema1.json"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func create(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestStoredVersion1FileKeepsEveryFieldAndItsMeaning(t *testing.T) {
	runs := must(report.Read(storedFile))
	var again bytes.Buffer
	if err := report.Encode(&again, runs); err != nil {
		t.Fatal(err)
	}
	if again.String() != string(must(os.ReadFile(storedFile))) {
		t.Errorf("the file is now written as:\n%s", &again)
	}
	merge, pingPong, failed := &runs[0], &runs[1], &runs[2]
	got := []float64{merge.Percentile(50), merge.Throughput(), merge.Bandwidth(), float64(merge.PeakBytes()), pingPong.Percentile(50), pingPong.Bandwidth()}
	if want := []float64{1e6, 32e6, 16e6, 300_000, 500, 8e6}; !reflect.DeepEqual(got, want) || !failed.Failed() {
		t.Errorf("figures %v, want %v; failed: %v", got, want, failed.Failed())
	}
}

func TestSchemaPageNamesEveryField(t *testing.T) {
	doc := string(must(os.ReadFile("../docs/reference/results.md")))
	for _, value := range []any{
		report.Run{}, report.Phase{}, report.Rank{}, report.Link{}, report.Ceiling{}, report.Machine{}, report.GPU{},
		report.Engine{},
	} {
		for field := range reflect.TypeOf(value).Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" && !strings.Contains(doc, "`"+name+"`") {
				t.Errorf("docs/reference/results.md does not describe %s", name)
			}
		}
	}
}

func TestZeroRowsAndZeroBytesAreWritten(t *testing.T) {
	for benchmark, want := range map[string][2]string{report.Merge: {`"rows":0`, `"bytes"`}, report.SendRecv: {`"bytes":0`, `"rows"`}} {
		var out strings.Builder
		if err := report.Encode(&out, []report.Run{{Benchmark: benchmark}}); err != nil {
			t.Fatal(err)
		}
		if text := out.String(); !strings.Contains(text, want[0]) || strings.Contains(text, want[1]) || !strings.Contains(text, `"wall_ns":[]`) {
			t.Error(text)
		}
	}
}

func TestByteOrderMarksAndLineEndsChangeNothing(t *testing.T) {
	clean := string(must(os.ReadFile(storedFile)))
	want := must(report.Decode(strings.NewReader(clean)))
	for name, text := range map[string]string{
		"BOM and CRLF":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"unknown field": strings.ReplaceAll(clean, `"workers"`, `"added_later":[1],"workers"`),
	} {
		if got, err := report.Decode(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v, %+v", name, err, got)
		}
	}
}

func TestBadFilesAreRefusedByName(t *testing.T) {
	run := func(fields string) string {
		return `{"schema":1,"runs":[{"benchmark":"merge","verified":true,"workers":2,` + fields + `}]}`
	}
	for text, want := range map[string]string{
		"":                                 "empty",
		"BenchmarkX 1 2 ns/op":             "not a shufflebench result file",
		`{"benchmarks":[]}`:                "not a shufflebench result file",
		`[{"name":"x"}]`:                   "not a shufflebench result file",
		`{"schema":"x","runs":[]}`:         "not a shufflebench result file",
		`{"runs":{"a":1},"schema":2}`:      "schema 2 is newer",
		`{"schema":1,"runs":[]} {}`:        "put them in one folder",
		`{"schema":1,"runs":[{}]}`:         `run 1: the benchmark is ""`,
		run(`"wall_ns":[]`):                "no samples",
		run(`"wall_ns":[5,0]`):             "must be positive",
		run(`"wall_ns":["5"]`):             "wall_ns holds a JSON string",
		run(`"wall_ns":[5],"workers":1e3`): "workers holds a JSON number",

		run(`"wall_ns":[5],"links":[{"to":2}]`):                           "there are 2 workers",
		run(`"wall_ns":[5],"ranks":[{"exposed_ns":[-1]}]`):                "negative time",
		run(`"wall_ns":[5],"ranks":[{"uncompressed_bytes":-1}]`):          "is negative",
		run(`"wall_ns":[5],"ranks":[{"sent_bytes":1,"filter_bytes":2}]`):  "part of sent_bytes",
		run(`"wall_ns":[5],"ranks":[{"input_rows":1,"filtered_rows":2}]`): "part of input_rows",

		run(`"wall_ns":[5],"phases":[{"ns":[-1]}]`): "negative time",

		run(`"wall_ns":[5],"ranks":[{"phases":[{"ns":[-1]}]}]`): "negative time",

		run(`"wall_ns":[5],"engine":{"peak_bytes":-1}`): "peak_bytes is -1",
		run(`"wall_ns":[5],"engine":{"own_ns":[4,-2]}`): "own_ns holds -2",
	} {
		path := create(t, filepath.Join(t.TempDir(), "bad.json"), text)
		if _, err := report.Read(filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestFileCutAnywhereIsRefusedAsTruncated(t *testing.T) {
	whole := bytes.TrimSpace(must(os.ReadFile(storedFile)))
	for n := 1; n < len(whole); n++ {
		if _, err := report.Decode(bytes.NewReader(whole[:n])); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("%d bytes: %v", n, err)
		}
	}
}

func TestFolderIsReadWithSubfoldersAndWithoutOtherFiles(t *testing.T) {
	dir, stored := t.TempDir(), string(must(os.ReadFile(storedFile)))
	if _, err := report.Read(dir); err == nil || !strings.Contains(err.Error(), "no .json files") {
		t.Errorf("empty folder: %v", err)
	}
	for name, content := range map[string]string{"a.json": stored, "old/b.JSON": stored, "notes.md": "x", ".hidden/c.json": "x", "._a.json": "x"} {
		create(t, filepath.Join(dir, name), content)
	}
	if runs := must(report.Read(dir)); len(runs) != 6 || runs[5].File != filepath.Join(dir, "old/b.JSON") {
		t.Errorf("got %+v", runs)
	}
}

func TestWriteReplacesAFileWholeAndKeepsItsModeAndLinks(t *testing.T) {
	dir := t.TempDir()
	target, link := create(t, filepath.Join(dir, "target.json"), "old"), filepath.Join(dir, "link.json")
	if os.Chmod(target, 0o640) != nil || os.Symlink("target.json", link) != nil {
		t.Fatal("setting up")
	}
	reader := must(os.Open(target))
	defer reader.Close()
	if err := report.CheckWritable(link); err != nil || string(must(os.ReadFile(target))) != "old" {
		t.Fatalf("checking: %v", err)
	}
	if err := report.Write(link, []report.Run{fixture.Merge(2)}); err != nil {
		t.Fatal(err)
	}
	old := make([]byte, 10)
	if n := must(reader.Read(old)); string(old[:n]) != "old" {
		t.Errorf("an open reader saw %q", old[:n])
	}
	if len(must(report.Read(target))) != 1 || must(os.Stat(target)).Mode() != 0o640 || len(must(os.ReadDir(dir))) != 2 {
		t.Errorf("left %v, mode %v", must(os.ReadDir(dir)), must(os.Stat(target)).Mode())
	}
}

func TestUnwritablePathsAreRefusedBeforehand(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{
		dir:                    "is a folder",
		dir + "/none/r.json":   "does not exist",
		dir + "/none/":         "does not exist",
		storedFile + "/r.json": "not a directory",
	} {
		if err := report.CheckWritable(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
