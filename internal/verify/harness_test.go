package verify

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

func newPool(t testing.TB, kind memory.Kind) *memory.Pool {
	t.Helper()
	// Sanitizers run with -short, and see overruns only without the pool.
	options := memory.Options{Kind: kind, Disabled: kind == memory.GPU && testing.Short()}
	if kind != memory.Host {
		options.Device = (*memory.Device)(cudatest.Device(t))
	}
	pool, err := memory.NewPool(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { pool.Close() })
	return pool
}

// severalRanks is 3, but 1 for a sanitizer, which reports nonsense or hangs when
// several threads launch kernels at once.
func severalRanks() int {
	if testing.Short() {
		return 1
	}
	return 3
}

// inEachMemory runs a test with its tables in host memory and on a GPU.
func inEachMemory(t *testing.T, test func(t *testing.T, pool *memory.Pool)) {
	t.Run("host", func(t *testing.T) { test(t, newPool(t, memory.Host)) })
	if !testing.Short() { // without a pool, their thousands of tables take a sanitizer minutes
		t.Run("GPU", func(t *testing.T) { test(t, newPool(t, memory.GPU)) })
	}
}

// A cluster is a group of ranks in this process.
type cluster struct {
	t          testing.TB
	pool, host *memory.Pool
	groups     []*group.Group
	transports []transport.Transport
}

func newCluster(t testing.TB, pool *memory.Pool, size int) *cluster {
	t.Helper()
	groups, err := group.Local(size, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{
		t: t, pool: pool, host: newPool(t, memory.Host),
		groups: groups, transports: make([]transport.Transport, size),
	}
	options := transport.Options{Name: transport.TCP}
	if pool.Kind() == memory.GPU {
		options.Device = (*memory.Device)(cudatest.Device(t))
	}
	err = errors.Join(c.each(func(rank int) (err error) {
		c.transports[rank], err = transport.Open(groups[rank], options)
		return err
	})...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		c.each(func(rank int) error { return errors.Join(c.transports[rank].Close(), groups[rank].Close()) })
	})
	return c
}

func (c *cluster) each(body func(rank int) error) []error {
	errs := make([]error, len(c.groups))
	var ranks sync.WaitGroup
	for rank := range errs {
		ranks.Go(func() { errs[rank] = body(rank) })
	}
	ranks.Wait()
	return errs
}

// An outcome is what an iteration leaves on each rank.
type outcome struct {
	received [2][][]row
	output   [][]row
	// spoil, if set, changes rank 0's left, right and output tables once they are built.
	spoil func(tables [3]*columnar.Table)
}

// A trial is a job whose checkers are ready.
type trial struct {
	*cluster
	job      Job
	input    [2]model
	fields   [3][]arrow.Field
	checkers []*Checker
}

func part[T any](all []T, i, parts int) []T { return all[len(all)*i/parts : len(all)*(i+1)/parts] }

// start makes checkers, giving each rank an even part of the input.
func (c *cluster) start(job Job, left, right model) (*trial, error) {
	size := len(c.groups)
	schema, err := job.Join.Schema(arrow.NewSchema(left.fields, nil), arrow.NewSchema(right.fields, nil))
	if err != nil {
		return nil, err
	}
	job.Threads = 2
	tr := &trial{c, job, [2]model{left, right}, [3][]arrow.Field{left.fields, right.fields, schema.Fields()},
		make([]*Checker, size)}
	return tr, errors.Join(c.each(func(rank int) (err error) {
		l, r := build(c.t, c.pool, left.fields, part(left.rows, rank, size)),
			build(c.t, c.pool, right.fields, part(right.rows, rank, size))
		defer l.Release()
		defer r.Release()
		if tr.checkers[rank], err = New(c.groups[rank], c.transports[rank], job, l, r); err == nil {
			c.t.Cleanup(func() { tr.checkers[rank].Close() })
		}
		return err
	})...)
}

func (c *cluster) mustStart(job Job, left, right model) *trial {
	c.t.Helper()
	tr, err := c.start(job, left, right)
	if err != nil {
		c.t.Fatal(err)
	}
	return tr
}

// owners returns the rank of each row of an input, by the check's own rule.
// TestTheRealMergeIsAccepted holds that rule to the engine's.
func (tr *trial) owners(side int) (owners []int) {
	input := tr.input[side]
	table := build(tr.t, tr.host, input.fields, input.rows)
	defer table.Release()
	found, err := rowsOf(table, input.fields)
	if err != nil {
		tr.t.Fatal(err)
	}
	words := make([]uint64, len(input.rows))
	keyWords(words, tr.checkers[0].layout.keyRules(side), found.columns, 0)
	for i, word := range words {
		if input.rows[i].null && !tr.job.Join.NullsEqual {
			word = uint64(i)
		}
		owners = append(owners, rankOf(word, len(tr.groups)))
	}
	return owners
}

// unsent returns the rows of an input as the ranks have them before the exchange.
func (tr *trial) unsent(side int) (ranks [][]row) {
	for rank := range tr.groups {
		ranks = append(ranks, slices.Clone(part(tr.input[side].rows, rank, len(tr.groups))))
	}
	return ranks
}

// correct returns an outcome that must pass.
func (tr *trial) correct() (o outcome) {
	size := len(tr.groups)
	broadcasts := [2]bool{tr.job.BroadcastLeft, tr.job.BroadcastRight}
	for side, broadcast := range broadcasts {
		if broadcasts[1-side] {
			o.received[side] = tr.unsent(side)
			continue
		}
		o.received[side] = make([][]row, size)
		owners := tr.owners(side)
		for i, r := range slices.Backward(tr.input[side].rows) {
			for rank := range size {
				if broadcast || rank == owners[i] {
					o.received[side][rank] = append(o.received[side][rank], r)
				}
			}
		}
	}
	o.output = make([][]row, size)
	if !tr.job.ShuffleOnly {
		for i, r := range naiveJoin(tr.job.Join, tr.input[0], tr.input[1]) {
			o.output[i%size] = append(o.output[i%size], r)
		}
	}
	return o
}

// verify shows an outcome to the checkers, each rank's output in two tables,
// and returns the verdict that all ranks must share.
func (tr *trial) verify(o outcome) error {
	tr.t.Helper()
	errs := tr.each(func(rank int) error {
		var tables [4]*columnar.Table
		for i, rows := range [4][]row{o.received[0][rank], o.received[1][rank], part(o.output[rank], 1, 2),
			part(o.output[rank], 0, 2)} {
			tables[i] = build(tr.t, tr.pool, tr.fields[min(i, 2)], rows)
			defer tables[i].Release()
		}
		if o.spoil != nil && rank == 0 {
			o.spoil([3]*columnar.Table(tables[:3]))
		}
		c := tr.checkers[rank]
		return errors.Join(c.Received(tables[0], tables[1]), c.Output(tables[2:]...), c.Verify())
	})
	for _, err := range errs {
		if (err == nil) != (errs[0] == nil) || err != nil && err.Error() != errs[0].Error() {
			tr.t.Fatalf("the ranks disagree: %v", errs)
		}
	}
	return errs[0]
}

// accepts requires that the correct outcome passes, with the predicted rows.
func (tr *trial) accepts(name string) {
	tr.t.Helper()
	o := tr.correct()
	if err := tr.verify(o); err != nil {
		tr.t.Errorf("%s, %+v: %v", name, tr.job.Join, err)
	}
	if got, want := tr.checkers[0].Rows(), len(slices.Concat(o.output...)); got != int64(want) {
		tr.t.Errorf("%s, %+v: predicted %d rows, want %d", name, tr.job.Join, got, want)
	}
}

// rejects requires that an outcome fails as a wrong result, for a reason.
func (tr *trial) rejects(name string, o outcome, reason string) {
	tr.t.Helper()
	if err := tr.verify(o); exit.Status(err) != exit.WrongResult || !strings.Contains(err.Error(), reason) {
		tr.t.Errorf("%s: got %v, want a wrong result with %q", name, err, reason)
	}
}

// joins returns every kind of join on some keys, with and without equal nulls.
func joins(leftOn, rightOn []string) (all []columnar.Join) {
	for kind := columnar.Inner; kind <= columnar.Anti; kind++ {
		for _, nullsEqual := range []bool{false, true} {
			all = append(all, columnar.Join{Kind: kind, LeftOn: leftOn, RightOn: rightOn, NullsEqual: nullsEqual})
		}
	}
	return all
}

var onKey = []string{"key"}
