// Package shuffle brings together, on one rank, the rows that share a key, and can
// join them there. Each rank partitions its rows, all exchange them, and each consumes
// what it received. The same code runs on the host and on GPUs, over any transport.
//
// [Open] is the short way in, with Arrow records. A [Shuffler] works on tables in the
// caller's own pool, and says where the time went.
package shuffle

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/exchange"
	"github.com/shufflebench/shufflebench/internal/joinkind"
	"github.com/shufflebench/shufflebench/internal/packed"
	"github.com/shufflebench/shufflebench/internal/sealed"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// A Shuffler is one rank's means of shuffling and merging. It serves one goroutine
// at a time.
type Shuffler struct {
	group     *group.Group
	transport transport.Transport
	engine    engineSteps
	calls     uint
}

// engineSteps is the work of a [columnar.Engine] on one rank, where each is described.
type engineSteps interface {
	Pool() *memory.Pool
	CheckJoin(left, right *columnar.Table, join columnar.Join) error
	Packer(tables []*columnar.Table, on [][]string, nullsEqual bool) (packed.Packer, error)
	Stager(tables []*columnar.Table, on [][]string, nullsEqual bool) (packed.Stager[*columnar.Table], error)
	Unpack(*packed.Table) (*columnar.Table, error)
	Accept(tables [2]*columnar.Table) error
	SmallRows() int64
	JoinsInPlace(tables [2]*columnar.Table, join columnar.Join) (bool, error)
	Join(
		tables [2]*columnar.Table, partitions [2][][]packed.RowRange, join columnar.Join, o packed.JoinOptions,
	) ([]*columnar.Table, packed.Strategy, error)
	FillFilter(filter packed.Bloom, tables [2]*columnar.Table, join columnar.Join, side int) error
	Passing(filter packed.Bloom, tables [2]*columnar.Table, join columnar.Join, side int) (*columnar.Table, error)
	Or(dst, src memory.Buffer) error
	Codec() packed.Codec
	Sync() error
}

// New makes a Shuffler. The caller still owns, and closes, what it passes.
func New(g *group.Group, t transport.Transport, e *columnar.Engine) *Shuffler {
	return &Shuffler{group: g, transport: t, engine: sealed.Open(e)}
}

// Side names one of a merge's tables, or neither.
type Side uint8

// The sides.
const (
	None Side = iota
	Left
	Right
)

// Options describe a merge or a shuffle. All but Start must agree between the ranks.
type Options struct {
	// Join, Broadcast, ShuffleOnly and InPlace are for a merge alone.
	Join columnar.Join
	// Broadcast copies that table to every rank and leaves the other where it
	// is. It cannot be a side whose rows are output without a partner.
	Broadcast Side
	// ShuffleOnly stops after the exchange.
	ShuffleOnly bool
	// InPlace lets the join read a table where it lies, with no copy, if none of its rows
	// has to change ranks: in a group of one, or beside a broadcast. That is faster and
	// takes less memory when the other table is small. The result's Left or Right then
	// shares the input's buffers, so the input must outlive its use.
	InPlace bool
	// Start is when the clock starts, such as a barrier's release. Zero means at
	// the call.
	Start time.Time
	// OnTransfer, if not nil, is called after each exchange, once for each peer that sent to
	// this rank. It runs on the caller's goroutine, and the clock runs meanwhile.
	OnTransfer func(Transfer)

	// Batches, if above 1, sends the rows in that many parts, each a share of the keys, and joins
	// or unpacks one while the next travels. Their memory is reused, so only AfterRound sees the
	// received rows, and no table is left in place. Batches times the ranks is at most 2,048. The
	// transport runs on the caller's goroutine, and GOMAXPROCS should leave it a thread beside the engine's.
	Batches int
	// Compress bit-packs the columns that are sent, where that makes them smaller. A frame
	// that arrives changed is an error that wraps [columnar.ErrDamaged].
	Compress bool
	// BloomFilter keeps most rows of one table that have no partner from being sent: of the one
	// with more rows, unless the join outputs those. It is refused for an outer join, and with
	// Broadcast or ShuffleOnly.
	BloomFilter bool
	// AfterFilter, if not nil, sees this rank's rows that passed the filter, once they have been
	// partitioned and before they are dropped. The side is the same in every round. The clock
	// stands still as for AfterRound.
	AfterFilter func(side Side, passed *columnar.Table) error

	// Rounds, if not 0, takes tables that are too large for the engine's memory
	// in that many pieces. The inputs are then in host memory, and the pieces and
	// the output come from Spill. With a GPU, both should be pinned.
	Rounds int
	Spill  *memory.Pool
	// AfterRound, if not nil, sees what this rank received in each round or batch, before
	// it is dropped. Meanwhile the clock stands still, on all ranks, and no copy runs.
	AfterRound func(received []*columnar.Table) error
	// Inspect is AfterRound for a merge, but its time counts towards the join.
	//
	// Deprecated: Use AfterRound.
	Inspect func(left, right *columnar.Table) error
}

// routes says where the two tables of a merge go.
func (o *Options) routes() ([]exchange.Route, error) {
	keeps := joinkind.Of(o.Join.Kind)
	switch {
	case o.Broadcast == None:
		return []exchange.Route{exchange.ByKey, exchange.ByKey}, nil
	case o.Broadcast == Left && keeps.MayBroadcast(joinkind.Left):
		return []exchange.Route{exchange.Broadcast, exchange.Stay}, nil
	case o.Broadcast == Right && keeps.MayBroadcast(joinkind.Right):
		return []exchange.Route{exchange.Stay, exchange.Broadcast}, nil
	}
	return nil, fmt.Errorf("a %s join cannot broadcast that table, since every rank would output its rows: "+
		"broadcast the other one, or neither", o.Join.Kind)
}

// Keys say which rows belong together. They compare as in a [columnar.Join].
type Keys struct {
	// On names the key columns of each table, equally many and in the same order.
	On [][]string
	// NullsEqual brings null keys together. Otherwise their rows spread evenly.
	NullsEqual bool
}

// Shuffle moves the rows of one or more tables, of which tables are this rank's share,
// so that equal keys meet on one rank. Every rank must call it. It leaves its inputs
// unchanged. An error aborts the group, so that no rank waits for this one.
func (s *Shuffler) Shuffle(tables []*columnar.Table, keys Keys, o Options) (*Result, error) {
	p := s.newPipeline(keys, o)
	p.routes, p.purpose = make([]exchange.Route, len(tables)), fmt.Sprint(keys) // all by key
	if o.Broadcast != None || o.Inspect != nil || o.BloomFilter {
		return p.fail(errors.New("a shuffle takes neither Broadcast, BloomFilter nor Inspect, which are for a merge"))
	}
	return p.run(tables)
}

// Merge shuffles the tables of which left and right are this rank's rows, and joins
// them. It is called as [Shuffler.Shuffle] is.
func (s *Shuffler) Merge(left, right *columnar.Table, o Options) (_ *Result, err error) {
	p := s.newPipeline(Keys{On: [][]string{o.Join.LeftOn, o.Join.RightOn}, NullsEqual: o.Join.NullsEqual}, o)
	p.purpose = fmt.Sprint(o.Join)
	if p.routes, err = o.routes(); err != nil {
		return p.fail(err)
	}
	if err := cmp.Or(s.engine.CheckJoin(left, right, o.Join), o.checkFilter()); err != nil {
		return p.fail(err)
	}
	p.inputRows = [2]int64{left.Rows, right.Rows}
	if !o.ShuffleOnly {
		p.consume = p.join
	}
	result, err := p.run([]*columnar.Table{left, right})
	if err == nil && result.Received != nil {
		result.Left, result.Right, result.Received = result.Received[0], result.Received[1], nil
	}
	return result, err
}
