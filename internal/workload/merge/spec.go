// Package merge is the workload of merge-bench: what a rank does from loading its
// tables, through timed and checked iterations, to the figures of the result.
package merge

import (
	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/files"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/harness"
)

// Spec is a job, as the coordinator hands it to every worker.
type Spec struct {
	Settings  harness.Settings
	Placement harness.Placement
	// Threads is for each host worker; zero shares out the allowed CPUs.
	Threads int

	// Files or Dataset names the input. When both are nil, Generated describes it.
	Files   *files.Pair
	Dataset *dataset.Spec
	// Generated has RightRows only if a flag gave one table a size of its own, which --chunk-size would not change.
	Generated generate.Spec
	// Output is the folder for the result's rows; empty means none.
	Output string

	Join        columnar.Join
	ShuffleOnly bool
	Broadcast   bool
	// These are as in shuffle.Options.
	Batches               int
	BloomFilter, Compress bool

	Warmups int64
	Stop    harness.StopRule
	// DeviceLimit caps each worker's GPU pool, in bytes; zero means no cap.
	DeviceLimit int64
	DryRun      bool
}

// OneTable reports whether the job shuffles the left table alone, which has no right keys.
func (s *Spec) OneTable() bool { return len(s.Join.RightOn) == 0 }

// OpenFiles opens the job's one or two tables.
func (s *Spec) OpenFiles() ([]*files.Source, error) {
	p := s.Files
	if s.OneTable() {
		source, err := files.Open(p.Left, files.Options{Keys: p.LeftOn, Columns: p.Columns, Dialect: p.Dialect})
		return []*files.Source{source}, err
	}
	left, right, err := files.OpenPair(*p)
	return []*files.Source{left, right}, err
}
