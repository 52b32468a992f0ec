// Package verify proves, outside the timing, that a merge gave the right answer.
//
// Storing a second answer would double the memory of a run, and sorting both
// would take longer than the merge. So tables are compared by their row count
// and by a sum of row hashes mod 2^64, which ignores the order of rows and the
// rank that holds them.
//
// The exchange is right if the sum over what the ranks received equals the sum
// over the input, and each rank's sum equals that over the input rows whose keys
// belong there. Most rows never reach the output, so the join's check alone
// would miss damage to them, or that they were never sent.
//
// An output row hashes to h(its left columns) x g(its right columns), both odd.
// The product distributes: the pairs of one key sum to (Σh)(Σg). So the
// expected sum needs only the rows grouped by key, never the pairs themselves.
// It comes once a launch, from the generator's rule or from a per-key aggregate
// spread over the ranks.
//
// The package shares no code with the partition or the join. It has its own
// hash, key comparison and kernels, and its own statement of where a key belongs,
// of what each kind of join keeps and of the output's columns.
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

// GroupingBytes is the host memory that [New] takes for each row that it groups by key.
const GroupingBytes = 24

// A Job describes the merge to check. All but Threads is the same on every rank.
type Job struct {
	// Join has no RightOn if a single table is shuffled.
	Join columnar.Join
	// ShuffleOnly says that there is no output.
	ShuffleOnly bool
	// BroadcastLeft and BroadcastRight say that every rank receives that whole
	// table, and that the other one stays where it is.
	BroadcastLeft, BroadcastRight bool
	// Generated is the spec that made the input, or nil for any other tables.
	Generated *generate.Spec
	// Threads is how many host threads this rank may use. Zero means one.
	Threads int
}

// validate refuses a job that has no right answer.
func (j *Job) validate(tables int) error {
	keeps, known := kinds[j.Join.Kind]
	keys, broadcasts := len(j.Join.LeftOn), j.BroadcastLeft || j.BroadcastRight
	switch {
	case !known:
		return fmt.Errorf("cannot check a join of kind %s", j.Join.Kind)
	case tables != 2 && (tables != 1 || !j.ShuffleOnly || broadcasts):
		return fmt.Errorf("cannot check %d tables: a join or a broadcast takes two, and a shuffle one or two", tables)
	case keys == 0 || len(j.Join.RightOn) != keys*(tables-1):
		return fmt.Errorf("cannot check %d tables on %d left and %d right keys", tables, keys, len(j.Join.RightOn))
	}
	for side := range tables {
		if j.route(side) == broadcast && !j.ShuffleOnly && !keeps.mayBroadcast(datagen.Side(side)) {
			return fmt.Errorf("cannot check a %s join that broadcasts the %s table", j.Join.Kind, sideNames[side])
		}
	}
	return nil
}

// A Checker checks each iteration of one job on one rank. In an iteration,
// call Received and Output any number of times and then Verify. Tables may be
// in any kind of memory; those on a GPU are summed there. A Checker is for one
// goroutine at a time.
//
// Received and Output also poison their tables: they overwrite every buffer, so
// that the next iteration cannot pass on what this one left in the pool. Tables
// given in separate calls must therefore share no memory, other than the input's.
type Checker struct {
	group    *group.Group
	job      Job
	layout   layout
	summer   summer
	poisoner poisoner

	expected   expectation
	outputText float64
	seen       tally // on this rank, in this iteration
}

// New works out what the job must produce from this rank's input tables, which
// it does not keep. There are two, or one if it is only shuffled. The join must
// be one that columnar.Join.Schema accepts. New is collective.
//
// A join of generated tables is checked against their rule. Others are grouped
// by key in host memory over t, which may be nil in a group of one.
func New(g *group.Group, t transport.Transport, job Job, inputs ...*columnar.Table) (*Checker, error) {
	c := &Checker{group: g, job: job, summer: summer{threads: job.Threads}, poisoner: poisoner{threads: job.Threads}}
	c.Spare()
	var err error
	if c.layout, err = newLayout(job, inputs); err != nil {
		return nil, err
	}
	if err := c.expect(t, inputs); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Spare names the tables that the iterations read. Buffers that overlap them
// are never poisoned, since a table that did not have to move may be the input
// itself. Nil tables are ignored.
func (c *Checker) Spare(inputs ...*columnar.Table) {
	c.poisoner.isInput = overlapsAny(buffersOf(inputs))
}

// Close frees what the checker holds on a GPU.
func (c *Checker) Close() error { return c.summer.gpu.close() }

// Rows returns the rows of output that all ranks together must produce, or
// math.MaxInt64 if there are more.
func (c *Checker) Rows() int64 { return c.expected.Output.Rows }

// TextBytes returns at least the length of the strings in those rows, for tables that
// were not generated.
func (c *Checker) TextBytes() int64 { return int64(min(c.outputText, math.MaxInt64/2)) }

// Received sums and poisons the tables that this rank holds after the exchange,
// or after one round or batch of it: one for each input. A nil table has no rows. An error
// means that the check could not run; wrong data is reported by Verify.
func (c *Checker) Received(tables ...*columnar.Table) error {
	if len(tables) != len(c.layout.inputs) {
		return fmt.Errorf("cannot check %d received tables against %d inputs", len(tables), len(c.layout.inputs))
	}
	products := make([]product, len(tables))
	for side, table := range tables {
		products[side] = c.received(side, c.inspect(table, c.layout.inputs[side], "received "+c.tableName(side)))
	}
	sums, err := c.sumAndFill(products, c.poisoner.plan(tables))
	for side, total := range sums {
		c.seen.Received[side].add(total)
	}
	return err
}

// Output sums and poisons this rank's output, or a part of it. Errors are as for Received.
func (c *Checker) Output(tables ...*columnar.Table) error {
	return c.output(tables, c.poisoner.plan(tables))
}

// KeptOutput is Output for tables that are still needed: it leaves them as they
// are. Poison them before their memory serves another iteration.
func (c *Checker) KeptOutput(tables ...*columnar.Table) error { return c.output(tables, nil) }

// Poison overwrites tables without summing them. Nil tables are ignored.
func (c *Checker) Poison(tables ...*columnar.Table) error {
	return c.poisoner.run(c.poisoner.plan(tables))
}

func (c *Checker) output(tables []*columnar.Table, fills []fill) error {
	products := make([]product, len(tables))
	for i, table := range tables {
		products[i] = c.layout.asOutput(c.inspect(table, c.layout.output, "output table"))
	}
	sums, err := c.sumAndFill(products, fills)
	for _, total := range sums {
		c.seen.Output.add(total.All)
	}
	return err
}

// sumAndFill returns the sum of each product, and carries out the fills.
func (c *Checker) sumAndFill(products []product, fills []fill) (sums []tableSum, err error) {
	delegate(fills, products)
	sums = make([]tableSum, len(products))
	for i, p := range products {
		if sums[i], err = c.summer.sum(p); err != nil {
			return nil, err
		}
	}
	return sums, c.poisoner.run(fills)
}

// inspect returns a table's rows. If the table does not have the shape that
// fields describe, it notes that for Verify and returns no rows.
func (c *Checker) inspect(table *columnar.Table, fields []arrow.Field, role string) rows {
	found, err := rowsOf(table, fields)
	if err != nil && c.seen.Malformed == "" {
		c.seen.Malformed = fmt.Sprintf("rank %d's %s %v", c.group.Rank(), role, err)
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

// followsRule reports whether the generator's rule says which rows match.
func (c *Checker) followsRule() bool {
	key := []string{"key"}
	return c.job.Generated != nil && slices.Equal(c.job.Join.LeftOn, key) && slices.Equal(c.job.Join.RightOn, key)
}
