package shuffle_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/packed"
	"github.com/shufflebench/shufflebench/internal/sealed"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// A setup is a way to run a merge, which must not change its rows.
type setup struct {
	kind      memory.Kind
	ranks     int
	transport string
	threads   int
	limit     int64 // of each pool
	unpooled  bool
	method    *packed.Method // forced on the engine, unless nil
	asLarge   bool           // with a method: whether a GPU takes its paths for large tables
}

// A rank is one goroutine's part of a setup.
type rank struct {
	*shuffle.Shuffler
	group      *group.Group
	pool, host *memory.Pool
	engine     *columnar.Engine
	link       transport.Transport
}

const mostRanks = 8

func onBothEngines(t *testing.T, body func(t *testing.T, kind memory.Kind)) {
	t.Run("host", func(t *testing.T) { body(t, memory.Host) })
	t.Run("GPU", func(t *testing.T) {
		for rank := range mostRanks {
			cudatest.DeviceOf(t, rank) // holds the context, which is slow to make
		}
		body(t, memory.GPU)
	})
}

// byEveryMethod runs body on both engines, with each method of joining.
func byEveryMethod(t *testing.T, body func(t *testing.T, s setup)) {
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		for _, method := range []packed.Method{packed.Partitioned, packed.Unpartitioned} {
			t.Run(method.String(), func(t *testing.T) { body(t, setup{kind: kind, ranks: 1, method: &method}) })
		}
	})
}

// onEverySetup runs body on both engines at several rank counts.
func onEverySetup(t *testing.T, body func(t *testing.T, s setup)) {
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		for _, ranks := range rankCounts(cudatest.Size([]int{1, 2, 3, 5, mostRanks}, []int{1, 5})...) {
			t.Run(fmt.Sprint(ranks, "_ranks"), func(t *testing.T) { body(t, setup{kind: kind, ranks: ranks, threads: 1 + ranks%3}) })
		}
	})
}

// rankCounts keeps those that a sanitizer can follow, if one is running. Ranks are
// threads here, and racecheck loses track of launches from several at once.
func rankCounts(counts ...int) []int {
	most, limited := map[string]int{"memcheck": 3, "racecheck": 1}[os.Getenv("SHUFFLEBENCH_SANITIZER")]
	return slices.DeleteFunc(counts, func(ranks int) bool { return limited && ranks > most })
}

// large leaves a test out of a sanitizer's run, which is short and has no pool.
func large(t *testing.T) {
	if testing.Short() {
		t.Skip("too large for a sanitizer")
	}
}

// run calls body on every rank, and fails if any leaves a buffer behind.
func (s setup) run(body func(r rank) error) error {
	groups, err := group.Local(s.ranks, 2*time.Minute)
	if err != nil {
		return err
	}
	errs := make([]error, s.ranks)
	var all sync.WaitGroup
	for i, g := range groups {
		all.Go(func() {
			defer g.Close()
			if errs[i] = s.runRank(g, body); errs[i] != nil {
				g.Abort(errs[i])
			}
		})
	}
	all.Wait()
	return errors.Join(errs...)
}

func (s setup) runRank(g *group.Group, body func(r rank) error) (err error) {
	closeAfter := func(c interface{ Close() error }) { err = errors.Join(err, c.Close()) }
	r := rank{group: g}
	s.unpooled = s.unpooled || testing.Short()
	var device *memory.Device
	hostKind := memory.Host
	if s.kind == memory.GPU {
		if device, err = memory.OpenDevice(cudatest.Index(int(g.Rank()))); err != nil {
			return err
		}
		defer closeAfter(device)
		hostKind = memory.Pinned
	}
	if r.pool, err = memory.NewPool(memory.Options{Kind: s.kind, Device: device, MaximumBytes: s.limit, InitialBytes: s.limit, Disabled: s.unpooled}); err != nil {
		return err
	}
	defer closeAfter(r.pool)
	if r.host, err = memory.NewPool(memory.Options{Kind: hostKind, Device: device}); err != nil {
		return err
	}
	defer closeAfter(r.host)
	engine, err := columnar.NewEngine(r.pool, s.threads)
	if err != nil {
		return err
	}
	defer closeAfter(engine)
	if s.method != nil {
		sealed.Open(engine).Force(*s.method, s.asLarge)
	}
	link, err := transport.Open(g, transport.Options{Name: s.transport, Device: device})
	if err != nil {
		return err
	}
	defer closeAfter(link)
	r.Shuffler, r.engine, r.link = shuffle.New(g, link, engine), engine, link
	if err = body(r); err == nil {
		_, err = g.Barrier()
	}
	if left := r.pool.Stats().InUse + r.host.Stats().InUse; left != 0 {
		return fmt.Errorf("rank %d did not release %d bytes (after error: %v)", g.Rank(), left, fmt.Sprint(err))
	}
	return err
}

// load copies this rank's share of whole tables to where the options need them, and
// gives those their pool for spilling. Shares are uneven, and start at odd offsets.
func (r rank) load(o *shuffle.Options, wholes ...arrow.Record) (tables []*columnar.Table, release func(), err error) {
	pool := r.pool
	if o.Rounds > 0 {
		pool, o.Spill = r.host, r.host
	}
	tables = make([]*columnar.Table, len(wholes))
	for i := 0; i < len(wholes) && err == nil; i++ {
		whole := wholes[i]
		bound := func(rank int64) int64 {
			size := int64(r.group.Size())
			return whole.NumRows() * rank * (rank + 1) / (size * (size + 1))
		}
		from, to := bound(int64(r.group.Rank())), bound(int64(r.group.Rank())+1)
		cut := from + (to-from)/3
		tables[i], err = columnar.FromRecords(pool, whole.Schema(), whole.NewSlice(from, cut), whole.NewSlice(cut, to))
	}
	return tables, func() {
		for _, table := range tables {
			table.Release()
		}
	}, err
}

// merge merges this rank's share of two whole tables.
func (r rank) merge(left, right arrow.Record, o shuffle.Options) (*shuffle.Result, error) {
	tables, release, err := r.load(&o, left, right)
	defer release()
	if err != nil {
		return nil, err
	}
	return r.Merge(tables[0], tables[1], o)
}

// output gives all ranks' output.
func (s setup) output(left, right arrow.Record, o shuffle.Options) ([]arrow.Record, error) {
	var lock sync.Mutex
	var records []arrow.Record
	err := s.run(func(r rank) error {
		result, err := r.merge(left, right, o)
		if err != nil {
			return err
		}
		defer result.Release()
		lock.Lock()
		defer lock.Unlock()
		for _, table := range result.Output {
			cut := table.Rows / 3
			for _, rows := range [][2]int64{{0, cut}, {cut, table.Rows}} {
				record, err := table.Record(rows[0], rows[1])
				if err != nil {
					return err
				}
				records = append(records, record)
			}
		}
		return nil
	})
	return records, err
}

// expect holds a merge's whole output against the reference, and gives its rows.
func (s setup) expect(t *testing.T, left, right arrow.Record, o shuffle.Options) int {
	t.Helper()
	records, err := s.output(left, right, o)
	if err != nil {
		t.Fatalf("%+v, %+v: %v", s, o, err)
	}
	schema, err := o.Join.Schema(left.Schema(), right.Schema())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, record := range records {
		for i, field := range schema.Fields() {
			if have := record.Schema().Field(i); have.Name != field.Name || !arrow.TypeEqual(have.Type, field.Type) {
				t.Fatalf("output column %d is %v, want %v", i, have, field)
			}
		}
		got = append(got, rowsOf(record)...)
	}
	want := referenceJoin(left, right, o.Join)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		t.Fatalf("%+v, %+v\nleft %v\nright %v\ngot %d rows, want %d; from row %d on:\ngot  %q\nwant %q",
			s, o, left.Schema(), right.Schema(), len(got), len(want), at, got[at:min(at+3, len(got))], want[at:min(at+3, len(want))])
	}
	return len(got)
}

func on(kind columnar.Kind, keys ...string) shuffle.Options {
	return shuffle.Options{Join: columnar.Join{Kind: kind, LeftOn: keys, RightOn: keys}}
}
