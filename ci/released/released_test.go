// Package released holds the commands to what each release promised. store.sh
// fills testdata from the release's own build; nothing there is edited later.
package released

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

// bin holds today's commands.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "shufflebench-released-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	if output, err := exec.Command("go", "build", "-o", bin+"/", "../../cmd/...").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	m.Run()
}

// call returns what a command printed on both outputs, and its exit status.
func call(words ...string) (string, int) {
	cmd := exec.Command(filepath.Join(bin, words[0]), words[1:]...)
	output, _ := cmd.CombinedOutput()
	return string(output), cmd.ProcessState.ExitCode()
}

// stored returns the files of all releases that match a pattern.
func stored(t *testing.T, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*/" + pattern)
	if len(paths) == 0 {
		t.Fatalf("no release has %s", pattern)
	}
	return paths
}

// beside reads the file that differs from path only in its extension.
func beside(t *testing.T, path, extension string) string {
	t.Helper()
	text, err := os.ReadFile(strings.TrimSuffix(path, filepath.Ext(path)) + extension)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestSuitesGiveTheSameCommands(t *testing.T) {
	for _, path := range stored(t, "suites/*.toml") {
		if got, _ := call("shufflebench", "run", path, "--dry-run"); got != beside(t, path, ".txt") {
			t.Errorf("%s gives:\n%s", path, got)
		}
	}
}

func TestResultFilesOpenWhole(t *testing.T) {
	for _, path := range stored(t, "results/*.json") {
		runs, err := report.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		var written bytes.Buffer
		if err := report.Encode(&written, runs); err != nil {
			t.Fatal(err)
		}
		var before, after any
		if json.Unmarshal([]byte(beside(t, path, ".json")), &before) != nil || json.Unmarshal(written.Bytes(), &after) != nil {
			t.Fatalf("%s is not JSON", path)
		}
		if !reflect.DeepEqual(before, after) {
			t.Errorf("%s changes when it is read and written:\n%s", path, &written)
		}
	}
}

func TestResultFilesGiveTheSameFigures(t *testing.T) {
	for _, path := range stored(t, "results/*.json") {
		if got, _ := call("shufflebench", "report", path, "--format", "go"); got != beside(t, path, ".bench") {
			t.Errorf("%s gives:\n%s", path, got)
		}
		// Columns may be added, but only at the end.
		got, _ := call("shufflebench", "report", path, "--format", "csv")
		now, _ := csv.NewReader(strings.NewReader(got)).ReadAll()
		then, _ := csv.NewReader(strings.NewReader(beside(t, path, ".csv"))).ReadAll()
		extends := func(row, old []string) bool { return len(row) >= len(old) && slices.Equal(row[:len(old)], old) }
		if len(then) < 2 || !slices.EqualFunc(now, then, extends) {
			t.Errorf("%s gives:\n%s", path, got)
		}
	}
}

// A release's file serves as the baseline of what today's benchmark measures.
// One launch gives no verdict, but the two must be found comparable.
func TestBaselinesMatchTodaysRuns(t *testing.T) {
	for _, path := range stored(t, "results/merge.json") {
		then, err := report.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		today := filepath.Join(t.TempDir(), "today.json")
		if output, status := call(append(then[0].Command, "--json", today)...); status != 0 {
			t.Fatal(output)
		}
		now, err := report.Read(today)
		if err != nil {
			t.Fatal(err)
		}
		// The file was made on another machine.
		now[0].Machines = then[0].Machines
		for i := range now[0].Ranks {
			now[0].Ranks[i].Threads = then[0].Ranks[i].Threads
		}
		if err := report.Write(today, now); err != nil {
			t.Fatal(err)
		}
		if output, status := call("shufflebench", "compare", path, today); status != 5 || !strings.Contains(output, "1 inconclusive") {
			t.Errorf("status %d:\n%s", status, output)
		}
	}
}
