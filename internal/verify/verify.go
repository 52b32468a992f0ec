// Package verify proves, outside the timing, that a merge gave the right answer.
//
// Storing a second answer would double the memory of a run, and sorting both
// would take longer than the merge. So tables are compared by their row count
// and by a sum of row hashes mod 2^64, which ignores the order of rows and the
// rank that holds them.
//
// The exchange is right if the sum over what the ranks received equals the sum
// over the input. Most rows never reach the output, so the join's check alone
// would miss damage to them.
//
// An output row hashes to h(its left columns) x g(its right columns), both odd.
// The product distributes: the pairs of one key sum to (Σh)(Σg). So the
// expected sum needs only the rows grouped by key, never the pairs themselves.
// It comes once a launch, from the generator's rule or from a per-key aggregate
// spread over the ranks.
//
// The package shares no code with the partition or the join. It has its own
// hash, its own key comparison and its own kernel.
package verify

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// The two sides, as indexes of the pairs that hold a thing for each.
const (
	leftSide  = datagen.Left
	rightSide = datagen.Right
)

var sideNames = [2]string{"left", "right"}

// A Job describes the merge to check. All but Threads is the same on every rank.
type Job struct {
	Join columnar.Join
	// ShuffleOnly says that there is no output, and that equal keys must meet.
	ShuffleOnly bool
	// BroadcastLeft and BroadcastRight say that every rank receives that whole table.
	BroadcastLeft, BroadcastRight bool
	// Generated is the spec that made the input, or nil for any other tables.
	Generated *generate.Spec
	// Threads is how many host threads this rank may use. Zero means one.
	Threads int
}

// A Checker checks each iteration of one job on one rank. In an iteration,
// call Received and Output any number of times and then Verify. Tables may be
// in any kind of memory; those on a GPU are summed there. A Checker is for one
// goroutine at a time.
type Checker struct {
	group  *group.Group
	job    Job
	layout layout
	summer summer

	expected   tally // of all ranks
	seen       tally // on this rank, in this iteration
	outputText float64

	// keysIn remembers how many distinct keys a pair of received tables holds.
	// Counting is slow, and a rank receives the same rows in every iteration.
	keysIn map[[2]sum]int64
}

// New works out what the job must produce from this rank's input tables, which
// it does not keep. It is collective.
//
// Generated tables are checked against their rule. Others, and any that are
// only shuffled, are grouped by key in host memory over t, which may be nil in
// a group of one.
func New(g *group.Group, t transport.Transport, job Job, left, right *columnar.Table) (*Checker, error) {
	c := &Checker{group: g, job: job, keysIn: map[[2]sum]int64{}}
	c.summer.threads = job.Threads
	var err error
	if c.layout, err = newLayout(job.Join, left.Schema(), right.Schema()); err != nil {
		return nil, err
	}
	if err := c.expect(t, [2]*columnar.Table{left, right}); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close frees what the checker holds on a GPU.
func (c *Checker) Close() error { return c.summer.close() }

// Rows returns the rows of output that all ranks together must produce, or
// math.MaxInt64 if there are more.
func (c *Checker) Rows() int64 { return c.expected.Output.Rows }

// TextBytes returns at least the length of the strings in those rows, for tables that
// were not generated.
func (c *Checker) TextBytes() int64 { return int64(min(c.outputText, math.MaxInt64/2)) }

// Received takes the tables that this rank holds after the exchange, or after
// one round of it. A nil table has no rows. An error means that the check could
// not run; wrong data is reported by Verify.
func (c *Checker) Received(left, right *columnar.Table) error {
	var (
		tables [2]rows
		sums   [2]sum
		err    error
	)
	for side, table := range [2]*columnar.Table{left, right} {
		tables[side] = c.inspect(table, c.layout.inputs[side], "received "+sideNames[side])
		if sums[side], err = c.summer.sum(tables[side].whole()); err != nil {
			return err
		}
		c.seen.Received[side].add(sums[side])
	}
	if !c.keysMustMeet() {
		return nil
	}
	if _, counted := c.keysIn[sums]; !counted {
		found, err := c.groupKeys(tables, nil)
		if err != nil {
			return err
		}
		const remembered = 1 << 16
		if len(c.keysIn) == remembered {
			clear(c.keysIn)
		}
		c.keysIn[sums] = found.Keys
	}
	c.seen.Keys += c.keysIn[sums]
	return nil
}

// Output takes this rank's output, or a part of it. Errors are as for Received.
func (c *Checker) Output(tables ...*columnar.Table) error {
	for _, table := range tables {
		total, err := c.summer.sum(c.layout.asOutput(c.inspect(table, c.layout.output, "output")))
		if err != nil {
			return err
		}
		c.seen.Output.add(total)
	}
	return nil
}

// inspect returns a table's rows. If the table does not have the shape that
// fields describe, it notes that for Verify and returns no rows.
func (c *Checker) inspect(table *columnar.Table, fields []arrow.Field, role string) rows {
	found, err := rowsOf(table, fields)
	if err != nil && c.seen.Malformed == "" {
		c.seen.Malformed = fmt.Sprintf("rank %d's %s table %v", c.group.Rank(), role, err)
	}
	return found
}

// Verify ends an iteration. If what the ranks saw in it is not what the job
// must produce, it returns the same *MismatchError on each. It is collective.
func (c *Checker) Verify() error {
	all, err := collective.AllGather(c.group, c.seen)
	if err != nil {
		return err
	}
	c.seen = tally{}
	return c.judge(all)
}

func (c *Checker) keysMustMeet() bool {
	return c.job.ShuffleOnly && !c.job.BroadcastLeft && !c.job.BroadcastRight
}

// followsRule reports whether the generator's rule says which rows match.
func (c *Checker) followsRule() bool {
	key := []string{"key"}
	return c.job.Generated != nil && slices.Equal(c.job.Join.LeftOn, key) && slices.Equal(c.job.Join.RightOn, key)
}
