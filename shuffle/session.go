package shuffle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// Config describes one rank of a [Session]. The zero value is a lone rank on the host.
type Config struct {
	// Group says who the ranks are. The session takes it over, and closes it even if
	// Open fails. Nil means this rank alone.
	Group *group.Group
	// GPU is the index or the UUID of the GPU to work on. Empty means the host.
	GPU string
	// Threads is how many threads work on the host. Zero means GOMAXPROCS.
	Threads int
	// Transport connects this rank to the others; the device is nil on the host. The
	// session closes what it returns. Nil means [transport.Open] with [transport.Auto].
	Transport func(*group.Group, *memory.Device) (transport.Transport, error)
}

// A Session is one rank with all that it needs to merge and shuffle Arrow records.
//
// Every rank makes the same calls in the same order, from one goroutine at a time. If
// a call fails on one rank, or its context ends first, it fails on all, and the session
// can only be closed. A rank notices its context when it next waits for the others.
type Session struct {
	group    *group.Group
	pool     *memory.Pool
	shuffler *Shuffler
	opened   []io.Closer // all but the transport, in the order of their opening
	closed   bool
}

// Open starts a session. The context covers only this call.
func Open(ctx context.Context, c Config) (*Session, error) {
	s := &Session{group: c.Group}
	if s.group == nil {
		alone, err := group.Local(1, 0)
		if err != nil {
			return nil, err
		}
		s.group = alone[0]
	}
	if err := s.collectively(ctx, func() error { return s.open(c) }); err != nil {
		_ = s.Close(ctx) // it can only repeat err
		return nil, err
	}
	return s, nil
}

func (s *Session) open(c Config) (err error) {
	var pool memory.Options
	if c.GPU != "" {
		gpu, err := cuda.Resolve(c.GPU)
		if err != nil {
			return fmt.Errorf("GPU %q: %w; leave Config.GPU empty to work on the host", c.GPU, err)
		}
		if pool.Device, err = memory.OpenDevice(gpu.Index); err != nil {
			return err
		}
		pool.Kind, s.opened = memory.GPU, append(s.opened, pool.Device)
	}
	if s.pool, err = memory.NewPool(pool); err != nil {
		return err
	}
	s.opened = append(s.opened, s.pool)
	engine, err := columnar.NewEngine(s.pool, c.Threads)
	if err != nil {
		return err
	}
	s.opened = append(s.opened, engine)
	var link transport.Transport
	if c.Transport != nil {
		link, err = c.Transport(s.group, pool.Device)
	} else {
		link, err = transport.Open(s.group, transport.Options{Device: pool.Device})
	}
	if err != nil {
		return err
	}
	s.shuffler = New(s.group, link, engine)
	return nil
}

// collectively runs a step of all ranks, and fails the group if it fails or ctx ends.
func (s *Session) collectively(ctx context.Context, step func() error) error {
	err := cmp.Or(s.group.Err(), context.Cause(ctx))
	if err == nil {
		defer context.AfterFunc(ctx, func() { s.group.Abort(context.Cause(ctx)) })()
		err = step()
	}
	if err == nil {
		return nil
	}
	err = cmp.Or(context.Cause(ctx), err)
	s.group.Abort(err)
	return err
}

// Merge joins two tables, of which left and right are this rank's rows, and returns this
// rank's rows of the result, in no particular order.
//
// Here and in [Session.Shuffle], a table is one record or more with one schema, so a
// rank with no rows gives an empty record. The results are in Go memory, and outlive
// the session.
func (s *Session) Merge(ctx context.Context, left, right []arrow.Record, join columnar.Join) ([]arrow.Record, error) {
	return s.run(ctx, [][]arrow.Record{left, right}, func(tables []*columnar.Table) (*Result, error) {
		return s.shuffler.Merge(tables[0], tables[1], Options{Join: join, InPlace: true})
	})
}

// Shuffle moves the rows of a table so that those with equal keys, null ones too, meet
// on one rank. It returns the rows that this rank then has, in no particular order.
func (s *Session) Shuffle(ctx context.Context, table []arrow.Record, on ...string) ([]arrow.Record, error) {
	return s.run(ctx, [][]arrow.Record{table}, func(tables []*columnar.Table) (*Result, error) {
		return s.shuffler.Shuffle(tables, Keys{On: [][]string{on}, NullsEqual: true}, Options{})
	})
}

// run copies the inputs into the pool, and what work makes of them out of it.
func (s *Session) run(
	ctx context.Context, inputs [][]arrow.Record, work func([]*columnar.Table) (*Result, error),
) (records []arrow.Record, err error) {
	err = s.collectively(ctx, func() (err error) {
		tables := make([]*columnar.Table, len(inputs))
		defer release(tables...)
		for i, input := range inputs {
			if len(input) == 0 {
				return errors.New("a table has no record, and so no schema: for no rows, give an empty record")
			}
			if tables[i], err = columnar.FromRecords(s.pool, input[0].Schema(), input...); err != nil {
				return err
			}
		}
		result, err := work(tables)
		if err != nil {
			return err
		}
		defer result.Release()
		records, err = recordsOf(slices.Concat(result.Output, result.Received))
		return err
	})
	return records, err
}

// recordsOf returns at least one record, so that even no rows have a schema.
func recordsOf(tables []*columnar.Table) (records []arrow.Record, err error) {
	for _, table := range tables {
		for record, err := range table.Records() {
			if err != nil {
				return nil, err
			}
			records = append(records, record)
		}
	}
	if len(records) > 0 {
		return records, nil
	}
	empty, err := tables[0].Record(0, 0)
	if err != nil {
		return nil, err
	}
	return []arrow.Record{empty}, nil
}

// Close waits for the other ranks to close too, until ctx ends, and in any case frees
// all that the session holds. It returns why the session failed, if it did. A second
// call does nothing.
func (s *Session) Close(ctx context.Context) error {
	if s.closed {
		return nil
	}
	s.closed = true
	defer s.group.Enter(s.group.Enter("close"))
	awaitAll := func() error {
		_, err := s.group.Barrier()
		return err
	}
	// No rank may hang up on a peer that still reads, or free what a peer has mapped.
	errs := []error{s.collectively(ctx, awaitAll)}
	if s.shuffler != nil {
		errs = append(errs, s.shuffler.transport.Close())
	}
	errs = append(errs, s.collectively(ctx, awaitAll))
	for _, resource := range slices.Backward(s.opened) {
		errs = append(errs, resource.Close())
	}
	return cmp.Or(append(errs, s.group.Close())...)
}
