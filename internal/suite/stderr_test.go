package suite

import (
	"errors"
	"testing"
)

func TestAFailureKeepsTheLastLineThatAnEngineWrote(t *testing.T) {
	const stderr = "merge-bench: --python has no effect\n" +
		"[0] merge-bench: polars ended during join (exit status 1); its error output ends:\n" +
		"  | Traceback:\n  | merge-bench: not ours\n  |   MemoryError\n" +
		"the launcher's last words\n"
	const want = "merge-bench: polars ended during join (exit status 1); its error output ends: MemoryError"
	if got := failure(Case{Benchmark: "merge"}, errors.New("exit status 4"), stderr); got.Error() != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
