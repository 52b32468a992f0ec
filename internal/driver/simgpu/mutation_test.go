//go:build simgpu

package simgpu

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// testMutant runs a package's tests with one piece of a file replaced.
func testMutant(t *testing.T, file, piece, replacement, tests string) *process {
	t.Helper()
	original := filepath.Join(root, file)
	source, err := os.ReadFile(original)
	if n := strings.Count(string(source), piece); err != nil || n != 1 {
		t.Fatalf("%s has %q %d times (%v): point this test at the wait after the copy", original, piece, n, err)
	}
	mutant, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{original: mutant}})
	succeed(t, err, os.WriteFile(overlay, replacements, 0o600),
		os.WriteFile(mutant, []byte(strings.Replace(string(source), piece, replacement, 1)), 0o600))
	return command(t, "", "SHUFFLEBENCH_REQUIRE_GPU=1 go test -C", root, "-overlay", overlay,
		"-count=1", "-vet=off", "-run", tests, "./"+filepath.Dir(file))
}

// A real GPU often finishes a small copy before anyone looks, and so lets this mistake pass.
func TestRemovingTheWaitAfterACopyFailsATest(t *testing.T) {
	for _, c := range []struct{ file, wait, without, tests, failure string }{
		{"columnar/memory/copy.go", "err = copier.stream().Sync()", "err = nil",
			"^TestCopyAndFillAtOddOffsets$", "not complete on return"},
		{"shuffle/transport/ipc_queue.go", "q.events[q.retired%queueDepth].Done()", "true, nil",
			"^TestConformanceOnGPU$/^ipc$/processes", "arrived wrong"},
	} {
		testMutant(t, c.file, c.wait, c.wait, c.tests).ends(0)
		contains(t, testMutant(t, c.file, c.wait, c.without, c.tests).ends(1).stdout, "--- FAIL", c.failure)
	}
}
