package harness

import (
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/shuffle/group"
)

func TestALongStepOutlastsTheTimeoutOnlyWhileItWorks(t *testing.T) {
	const timeout = 2 * time.Second
	// run returns the job's error after a step that calls each for up to that long.
	run := func(length time.Duration, each func()) error {
		groups, err := group.Local(1, timeout)
		if err != nil {
			t.Fatal(err)
		}
		g := groups[0]
		defer g.Close()
		r := &Rank{Group: g, send: func([]byte) error { return nil }}
		return r.Busy("read", func() error {
			for start := time.Now(); time.Since(start) < length && g.Err() == nil; {
				each()
			}
			return g.Err()
		})
	}
	if err := run(timeout*3/2, func() {}); err != nil {
		t.Errorf("a step that computes: %v", err)
	}
	if err := run(time.Minute, func() { time.Sleep(100 * time.Millisecond) }); err == nil || !strings.Contains(err.Error(), "read") {
		t.Errorf("a step that hangs: %v", err)
	}
}
