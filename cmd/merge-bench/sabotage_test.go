package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A sabotage replaces a piece of the product's source. It strikes where sabotaged(name)
// holds, which a variable decides, so that one build serves for all.
type sabotage struct{ file, piece, replacement string }

const sabotageVariable = "MERGE_BENCH_TEST_SABOTAGE"

var sabotages = []sabotage{
	{"shuffle/pipeline.go", "	on, o := p.keys.On", `
		if sabotaged("sends-nothing") || sabotaged("stops-sending") && p.calls > 1 {
			for i := range p.routes {
				p.routes[i] = exchange.Stay
			}
		}
		on, o := p.keys.On`},
	// Equal keys still meet, and the join is right.
	{"internal/exchange/counts.go", "input.Count(buckets, 0)", `input.Count(buckets, map[bool]uint64{true: 1}[sabotaged("other-hash")])`},
	// Some keys never reach the filter, so their partners are dropped.
	{"columnar/internal/host/bloom.go", "keys backend.Words) error {\n", `keys backend.Words) error {
		if sabotaged("forgets-keys") {
			keys.Rows -= keys.Rows / 8
		}
		`},
	// Whatever asks the planner for the output's columns is told the same.
	{"columnar/join.go", "	p.renameClashes(", `
		if sabotaged("drops-a-column") {
			p.outputs = p.outputs[:len(p.outputs)-1]
		}
		p.renameClashes(`},
}

// buildSabotaged returns the path of a merge-bench with the sabotages.
func buildSabotaged(t *testing.T) string {
	folder, replaced := t.TempDir(), map[string]string{}
	for _, s := range sabotages {
		original, err := filepath.Abs(filepath.Join("../..", s.file))
		source, readErr := os.ReadFile(original)
		if n := strings.Count(string(source), s.piece); n != 1 {
			t.Fatalf("%s has %q %d times (%v): point the sabotage at its new place", s.file, s.piece, n, errors.Join(err, readErr))
		}
		text := strings.Replace(string(source), s.piece, s.replacement, 1)
		text = strings.Replace(text, "import (", "import (\n\t\"os\"", 1)
		text += `func sabotaged(name string) bool { return os.Getenv("` + sabotageVariable + `") == name }`
		replaced[original] = writeFile(t, "sabotaged.go", text)
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replaced})
	if err != nil {
		t.Fatal(err)
	}
	build := exec.Command("go", "build", "-overlay", writeFile(t, "overlay.json", string(overlay)), "-o", folder+"/", ".")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return filepath.Join(folder, name)
}

func TestASabotagedBuildIsNeverVerified(t *testing.T) {
	t.Parallel()
	sabotaged := buildSabotaged(t)
	run := func(sabotage, flags string) *process {
		p := command(t, sabotageVariable+"="+sabotage+" "+onHost+"--num-workers 3 "+flags+brief)
		p.Path = sabotaged
		return p
	}
	run("none", "-c 3000").result()
	distinct := writeFile(t, "distinct.csv", "k\na\nb\nc\nd\ne\nf\ng\nh\n")
	for _, c := range []struct{ sabotage, flags, reason string }{
		{"sends-nothing", "-c 3000 --frac-match 0", "belong there"},
		{"sends-nothing", "-c 3000 --shuffle-only --right-chunk-size 0 --keys string", "belong there"},
		{"sends-nothing", "--left " + distinct + " --on k --shuffle-only", "belong there"},
		{"stops-sending", "-c 3000 --frac-match 0 --null-fraction 0.5", "belong there"}, // in the last iteration
		{"other-hash", "-c 3000", "belong there"},
		{"forgets-keys", "-c 3000 --bloom-filter", "the join produced"},
		{"forgets-keys", "-c 3000 --bloom-filter --how anti", "the join produced"},
		{"other-hash", "-c 3000 --frac-match 0 --bloom-filter --batches 2", "belong there"},
		{"drops-a-column", "-c 3000", "columns, not"},
	} {
		run(c.sabotage, c.flags).fails(3, "wrong result", c.reason)
	}
}
