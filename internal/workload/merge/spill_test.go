package merge

import (
	"testing"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/fault"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/report"
)

const (
	testRows  = 500_000 // 16 MB of input for each worker
	testLimit = 4 << 20
)

func limitedJob(workers int, keys generate.Shape, kind columnar.Kind) Spec {
	return Spec{
		Placement: harness.Placement{Type: harness.CPU},
		Generated: generate.Spec{Rows: testRows, Workers: workers, Match: 0.5, Keys: keys, PayloadColumns: 1},
		Join:      columnar.Join{Kind: kind, LeftOn: []string{"key"}, RightOn: []string{"key"}},
		Warmups:   1,
		Stop:      harness.StopRule{Iterations: 1},
	}
}

// spillOnHost runs a job under the limit. The command ignores the
// limit where there is no GPU, but the host engine spills by the same steps, into
// a second host pool, so this tests them on any machine.
func spillOnHost(t *testing.T, spec Spec, prepare func(*Worker)) (report.Run, error) {
	t.Helper()
	return runOnHost(t, spec, func(w *Worker) {
		w.spec.DeviceLimit = testLimit
		prepare(w)
	})
}

func TestAJobOfFourTimesTheLimitStaysUnderIt(t *testing.T) {
	broadcast, shuffleOnly := limitedJob(2, "dense", columnar.Left), limitedJob(2, "dense", columnar.Inner)
	broadcast.Broadcast, shuffleOnly.ShuffleOnly = true, true
	oneTable := shuffleOnly
	oneTable.Join.RightOn, oneTable.Generated.Rows = nil, 2*testRows
	for name, c := range map[string]struct {
		spec Spec
		rows int64
	}{
		"one worker":   {limitedJob(1, "dense", columnar.Inner), testRows / 2},
		"strings":      {limitedJob(2, "string", columnar.Outer), 3 * testRows},
		"broadcast":    {broadcast, 2 * testRows},
		"shuffle only": {shuffleOnly, 4 * testRows},
		"one table":    {oneTable, 4 * testRows},
	} {
		run, err := spillOnHost(t, c.spec, func(*Worker) {})
		if err != nil || run.Rows != c.rows {
			t.Errorf("%s: %d rows, want %d: %v", name, run.Rows, c.rows, err)
			continue
		}
		// The input goes in, out and in again.
		if rank := run.Ranks[0]; rank.PoolBytes > testLimit || rank.Rounds < 4 || rank.SpilledBytes < 32*testRows ||
			rank.LoadedBytes < 2*32*testRows || len(run.Ceilings) != 2 {
			t.Errorf("%s: %+v, %+v", name, rank, run.Ceilings)
		}
	}
}

func TestDamageInOneRoundIsAWrongResult(t *testing.T) {
	spec := limitedJob(2, "dense", columnar.Inner)
	spec.Generated.Match = 0
	run, err := spillOnHost(t, spec, func(w *Worker) {
		w.Transport = fault.Wrap(w.Transport, fault.Fault{Kind: fault.Flip, Skip: 3, Once: true})
	})
	if exit.Status(err) != exit.WrongResult || run.Verified {
		t.Errorf("verified is %v, and the error %v", run.Verified, err)
	}
}
