// Package merge is the workload of merge-bench: what a rank does from loading its
// tables, through timed and checked iterations, to the figures of the result.
package merge

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/files"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/internal/harness"
)

// Spec is a job, as the coordinator hands it to every worker.
type Spec struct {
	Settings  harness.Settings
	Placement harness.Placement
	// Threads is for each host worker; zero shares out the allowed CPUs.
	Threads int

	// Files names the input. When it is nil, Generated describes it.
	Files     *files.Pair
	Generated generate.Spec
	// Output is the folder for the result's rows; empty means none.
	Output string

	Join        columnar.Join
	ShuffleOnly bool
	Broadcast   bool

	Warmups int64
	Stop    harness.StopRule
	// DeviceLimit caps each worker's GPU pool, in bytes; zero means no cap.
	DeviceLimit int64
	DryRun      bool
}

// params returns the settings that define the workload, by flag name.
func (s *Spec) params() map[string]string {
	p := s.Settings.Params()
	set := func(name string, value any) { p[name] = fmt.Sprint(value) }
	set("how", s.Join.Kind)
	for name, on := range map[string]bool{"nulls-equal": s.Join.NullsEqual, "shuffle-only": s.ShuffleOnly, "broadcast-join": s.Broadcast} {
		if on {
			set(name, on)
		}
	}
	if s.DeviceLimit > 0 {
		set("device-memory-limit", s.DeviceLimit)
	}
	if s.Threads > 0 {
		set("threads", s.Threads)
	}
	if s.Files == nil {
		g := s.Generated
		set("chunk-size", g.Rows)
		set("frac-match", g.Match)
		set("keys", g.Keys)
		set("payload-columns", g.PayloadColumns)
		set("null-fraction", g.NullFraction)
		set("seed", g.Seed)
		return p
	}
	set("left", s.Files.Left)
	set("right", s.Files.Right)
	set("left-on", strings.Join(s.Join.LeftOn, ","))
	set("right-on", strings.Join(s.Join.RightOn, ","))
	if s.Files.Columns != nil {
		set("columns", strings.Join(s.Files.Columns, ","))
	}
	d := s.Files.Dialect
	if d.Encoding != "" {
		set("encoding", strings.ToLower(d.Encoding))
	}
	if d.NoHeader {
		set("no-header", true)
	}
	if d.NullValues != nil {
		set("null-values", cmp.Or(strings.Join(d.NullValues, ","), "''"))
	}
	if d.Quoting != "" && d.Quoting != "double" {
		set("quoting", d.Quoting)
	}
	return p
}
