package merge

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// runOnHost runs a job with its ranks as goroutines.
func runOnHost(t *testing.T, spec Spec, prepare func(*Worker)) (run report.Run, err error) {
	t.Helper()
	encoded, err := json.Marshal(spec)
	if err != nil {
		t.Fatal(err)
	}
	groups, err := group.Local(spec.Generated.Workers, 2*time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	errs := make([]error, len(groups))
	var wg sync.WaitGroup
	for rank, g := range groups {
		wg.Go(func() {
			defer g.Close()
			var w *Worker
			w, errs[rank] = Open(g, encoded, func(message []byte) error {
				return json.Unmarshal(message, &harness.Message{Run: &run})
			})
			if errs[rank] == nil {
				prepare(w)
				errs[rank] = w.Run()
			}
		})
	}
	wg.Wait()
	return run, errors.Join(errs...)
}

// slowJoin makes its rank sleep in every join from the next iteration on. A worker sets its
// options as it starts to run, so only its transport can still reach them.
type slowJoin struct {
	transport.Transport
	options *shuffle.Options
}

func (s slowJoin) Exchange(sends, receives []transport.Message) error {
	//nolint:staticcheck // This is the one hook whose time counts towards the join.
	s.options.Inspect = func(_, _ *columnar.Table) error {
		time.Sleep(100 * time.Millisecond)
		return nil
	}
	return s.Transport.Exchange(sends, receives)
}

func TestARankThatDawdlesInItsJoinIsTheFirstFinding(t *testing.T) {
	spec := limitedJob(4, "dense", columnar.Inner)
	spec.Generated.Rows, spec.Stop.Iterations, spec.Batches = 10_000, 5, 2
	run, err := runOnHost(t, spec, func(w *Worker) {
		if w.Group.Rank() == 2 {
			w.Transport = slowJoin{Transport: w.Transport, options: &w.options}
		}
	})
	found := run.Findings()
	if err != nil || len(found) == 0 || !strings.HasPrefix(found[0].Text, "Rank 2 is slow in the join.") ||
		!strings.Contains(found[0].Text, "The others are not slow") {
		t.Errorf("the findings are %+v: %v", found, err)
	}
	if run.InputCopy == nil || run.InputCopy.Bytes != run.InputBytes || run.Bottleneck().OfCeiling <= 0 {
		t.Errorf("the copy of %d bytes of input is %+v", run.InputBytes, run.InputCopy)
	}
}

func TestSkewedKeysAreFoundOnTheRankWithTheMostRows(t *testing.T) {
	spec := limitedJob(4, "zipf:1.5", columnar.Inner)
	spec.Generated.Rows = 20_000
	run, err := runOnHost(t, spec, func(*Worker) {})
	if err != nil {
		t.Fatal(err)
	}
	most := slices.MaxFunc(run.Ranks, func(a, b report.Rank) int { return int(a.ReceivedRows - b.ReceivedRows) })
	if found := run.Findings(); len(found) != 1 || found[0].Kind != "Skew" ||
		!strings.HasPrefix(found[0].Text, fmt.Sprintf("Rank %d receives", most.Rank)) {
		t.Errorf("rank %d has the most rows, and the findings are %+v", most.Rank, found)
	}
}
