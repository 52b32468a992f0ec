//go:build simgpu

package simgpu

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A real GPU often finishes a small copy before anyone looks, and so lets this mistake pass.
func TestRemovingTheWaitAfterACopyFailsATest(t *testing.T) {
	const wait = "err = copier.stream().Sync()"
	original := filepath.Join(root, "columnar/memory/copy.go")
	source, err := os.ReadFile(original)
	if n := strings.Count(string(source), wait); err != nil || n != 1 {
		t.Fatalf("%s has %q %d times (%v): point this test at the wait after the copy", original, wait, n, err)
	}
	testWith := func(replacement string) *process {
		mutant, overlay := filepath.Join(t.TempDir(), "copy.go"), filepath.Join(t.TempDir(), "overlay.json")
		replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{original: mutant}})
		err = errors.Join(err, os.WriteFile(overlay, replacements, 0o600),
			os.WriteFile(mutant, []byte(strings.Replace(string(source), wait, replacement, 1)), 0o600))
		if err != nil {
			t.Fatal(err)
		}
		return command(t, "", "SHUFFLEBENCH_REQUIRE_GPU=1 go test -C", root, "-overlay", overlay,
			"-count=1", "-vet=off", "-run", "^TestCopyAndFillAtOddOffsets$", "./columnar/memory")
	}
	testWith(wait).ends(0)
	contains(t, testWith("err = nil").ends(1).stdout, "--- FAIL: TestCopyAndFill", "not complete on return")
}
