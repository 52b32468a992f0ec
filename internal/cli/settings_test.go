package cli

import (
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

func TestAFlagIsASettingUnlessItsDefinitionSaysOtherwise(t *testing.T) {
	for line, want := range map[string]map[string]string{
		"":                                   {"seed": "0"},
		"--batches 1 --path p":               {"seed": "0"},
		"--batches 4e0 --fast --on a --on b": {"seed": "0", "batches": "4", "fast": "true", "on": "a,b"},
	} {
		var (
			batches, seed int64 = 1, 0
			fast          bool
			on            []string
			path          string
		)
		f := NewFlags("bench", "")
		f.Count(&batches, "batches", "", 1, "")
		f.Switch(&fast, "fast", "", "")
		f.List(&on, "on", "", "")
		f.Count(&seed, "seed", "", 0, "").Always()
		f.Text(&path, "path", "", "").NoParam()
		if err := f.Parse(strings.Fields(line), io.Discard, io.Discard); err != nil {
			t.Fatal(err)
		}
		if got := f.Params(&report.Run{}); !maps.Equal(got, want) {
			t.Errorf("%q gives %v, want %v", line, got, want)
		}
	}
}
