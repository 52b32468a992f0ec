package shuffle_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/fault"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// A usersTransport has only the methods of the release, and shows each exchange to a test first.
type usersTransport struct {
	transport.Transport
	before func(sends, receives []transport.Message)
}

func (u usersTransport) Exchange(sends, receives []transport.Message) error {
	u.before(sends, receives)
	return u.Transport.Exchange(sends, receives)
}

func (r rank) over(link transport.Transport) rank {
	r.Shuffler = shuffle.New(r.group, link, r.engine)
	return r
}

// everyWay returns an inner join with each combination of batches, filter and compression.
func everyWay(batches int) (all []shuffle.Options) {
	for i := range 8 {
		o := on(columnar.Inner, "key")
		o.Batches, o.BloomFilter, o.Compress = 1+i%2*(batches-1), i&2 != 0, i&4 != 0
		all = append(all, o)
	}
	return all
}

func nameOf(o shuffle.Options) string {
	return fmt.Sprintf("batches=%d,filter=%t,compress=%t", o.Batches, o.BloomFilter, o.Compress)
}

// betweenRanks runs body on both engines, with so many ranks.
func betweenRanks(t *testing.T, ranks int, body func(t *testing.T, s setup)) {
	large(t)
	onBothEngines(t, func(t *testing.T, kind memory.Kind) { body(t, setup{kind: kind, ranks: ranks, threads: 1}) })
}

func multiples(rows int, of int64) arrow.Record {
	return keyed(int64s(rows, func(i int) int64 { return int64(i) * of }))
}

// results merges, and returns each rank's figures.
func (s setup) results(t *testing.T, left, right arrow.Record, o shuffle.Options) []shuffle.Result {
	t.Helper()
	results := make([]shuffle.Result, s.ranks)
	err := s.run(func(r rank) error {
		result, err := r.merge(left, right, o)
		if err == nil {
			result.Release()
			results[r.group.Rank()] = *result
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func sentBy(results ...shuffle.Result) (bytes int64) {
	for _, result := range results {
		for _, link := range result.Links {
			bytes += link.Sent
		}
	}
	return bytes
}

// The transport is bound to a thread, as one over MPI may be, and knows only the engine's memory.
func TestAUsersTransportCarriesEveryByteThatIsCounted(t *testing.T) {
	left, right := multiples(3000, 1), multiples(9000, 3)
	betweenRanks(t, 3, func(t *testing.T, s setup) {
		plain := s.results(t, left, right, on(columnar.Inner, "key"))
		for _, o := range everyWay(3) {
			err := s.run(func(r rank) error {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
				thread := unix.Gettid()
				var sent, received int64
				result, err := r.over(usersTransport{r.link, func(sends, receives []transport.Message) {
					for _, m := range sends {
						sent += m.Buffer.Len()
					}
					for _, m := range receives {
						received += m.Buffer.Len()
					}
					foreign := func(m transport.Message) bool { return m.Buffer.Kind() != s.kind }
					if unix.Gettid() != thread || slices.ContainsFunc(slices.Concat(sends, receives), foreign) {
						t.Errorf("%s: the transport was called on another thread, or with other memory", nameOf(o))
					}
				}}).merge(left, right, o)
				if err != nil {
					return err
				}
				defer result.Release()
				for _, link := range result.Links {
					received -= link.Received
				}
				if sentBy(*result) != sent || received != 0 || (result.FilterBytes > 0) != o.BloomFilter ||
					!o.BloomFilter && sent+result.SavedBytes != sentBy(plain[r.group.Rank()]) {
					t.Errorf("%s: %d bytes went out, and the result says %+v", nameOf(o), sent, result)
				}
				return nil
			})
			if err != nil {
				t.Errorf("%s: %v", nameOf(o), err)
			}
		}
	})
}

// The transport holds the second batch back until the first one's output has appeared in the pool.
func TestABatchIsJoinedWhileTheNextTravels(t *testing.T) {
	table, o := multiples(4000, 1), on(columnar.Inner, "key")
	o.Batches = 2
	betweenRanks(t, 2, func(t *testing.T, s setup) {
		err := s.run(func(r rank) error {
			var beforeAnyJoin int64
			result, err := r.over(usersTransport{r.link, func(_, _ []transport.Message) {
				if beforeAnyJoin == 0 {
					beforeAnyJoin = r.pool.Stats().InUse
					return
				}
				for deadline := time.Now().Add(time.Minute); r.pool.Stats().InUse == beforeAnyJoin; time.Sleep(time.Millisecond) {
					if time.Now().After(deadline) {
						t.Error("nothing was joined during the second exchange")
						return
					}
				}
			}}).merge(table, table, o)
			if err != nil {
				return err
			}
			defer result.Release()

			var covered time.Duration // by any span
			var end time.Time
			for _, span := range result.Spans {
				if span.Start.After(end) {
					end = span.Start
				}
				if span.End.After(end) {
					covered, end = covered+span.End.Sub(end), span.End
				}
			}
			if result.Wall != covered || result.Hidden <= 0 || result.Hidden > min(result.Exchange, result.Join) ||
				result.Wall+result.Hidden != result.Partition+result.Wait+result.Exchange+result.Join {
				t.Errorf("the spans cover %v of %+v", covered, result)
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestOnlyColumnsThatShrinkAreCompressed(t *testing.T) {
	const rows = 20_000
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(int) int64 { return int64(random.Uint64()) }
	key := int64s(rows, noise)
	betweenRanks(t, 2, func(t *testing.T, s setup) {
		o := on(columnar.Inner, "key")
		o.Compress, o.ShuffleOnly = true, true
		// The bytes a row that the second column may take, beside the key's 8.
		for most, values := range map[float64]arrow.Array{
			8:    int64s(rows, noise),
			1.4:  int64s(rows, func(int) int64 { return 1<<60 - random.Int64N(1000) }),
			0.3:  column(arrow.FixedWidthTypes.Boolean, rows, func(int) (int64, bool) { return random.Int64N(2), random.IntN(2) == 0 }),
			2.25: column(&arrow.Decimal128Type{Precision: 20}, rows, func(int) (int64, bool) { return random.Int64N(1000), true }),
		} {
			table := record("key", key, "value", values)
			results := s.results(t, table, table, o)
			keysAlone := sentBy(s.results(t, record("key", key), record("key", key), shuffle.Options{Join: o.Join})...)
			if each := 8 * float64(sentBy(results...)-keysAlone) / float64(keysAlone); each > most || most == 8 && each != 8 {
				t.Errorf("%s took %.2f bytes a row, want at most %.2f", values.DataType(), each, most)
			}
		}
	})
}

func TestTheFilterDropsMostRowsWithNoPartnerOfATableThatMayLoseThem(t *testing.T) {
	small, large := multiples(2000, 10), multiples(20_000, 1)
	betweenRanks(t, 3, func(t *testing.T, s setup) {
		for how, sides := range map[columnar.Kind][2]shuffle.Side{ // with the large table on the left, and on the right
			columnar.Inner: {shuffle.Left, shuffle.Right}, columnar.Semi: {shuffle.Left, shuffle.Right},
			columnar.Left: {shuffle.Right, shuffle.Right}, columnar.Anti: {shuffle.Right, shuffle.Right},
			columnar.Right: {shuffle.Left, shuffle.Left},
		} {
			for i, tables := range [2][2]arrow.Record{{large, small}, {small, large}} {
				var lock sync.Mutex
				var passed, dropped int64
				o := on(how, "key")
				o.BloomFilter, o.AfterFilter = true, func(side shuffle.Side, table *columnar.Table) error {
					lock.Lock()
					defer lock.Unlock()
					if passed += table.Rows; side != sides[i] {
						t.Errorf("a %s join filtered side %d", how, side)
					}
					return nil
				}
				for _, result := range s.results(t, tables[0], tables[1], o) {
					dropped += result.FilteredRows
				}
				// Of either table, 2,000 rows match.
				if all := tables[sides[i]-shuffle.Left].NumRows(); passed+dropped != all || passed < 2000 || passed > 2000+all/20 {
					t.Errorf("in a %s join, %d of %d rows passed and %d were dropped", how, passed, all, dropped)
				}
			}
		}
	})
}

// By chance, some rounds have more left rows and some more right ones.
func TestEveryRoundFiltersTheSameTable(t *testing.T) {
	o := on(columnar.Inner, "key")
	o.Rounds, o.BloomFilter = 12, true
	o.AfterFilter = func(side shuffle.Side, _ *columnar.Table) error {
		if side != shuffle.Right {
			return fmt.Errorf("side %d was filtered", side)
		}
		return nil
	}
	setup{ranks: 2}.expect(t, multiples(1000, 2), multiples(1000, 3), o)
}

// The fault strikes the second merge, when the buffers still hold the first one's right answers.
func TestADamagedFrameOrFilterIsAnError(t *testing.T) {
	table := multiples(3000, 1)
	betweenRanks(t, 2, func(t *testing.T, s setup) {
		for _, harm := range []fault.Kind{fault.Flip, fault.Drop, fault.Stale} {
			o := everyWay(2)[7]
			for exchange, what := range []string{"Bloom filter", "Bloom filter", "frame", "frame"} {
				err := s.run(func(r rank) error {
					if r.group.Rank() == 1 {
						r = r.over(fault.Wrap(r.link, fault.Fault{Kind: harm, Skip: 4 + exchange, Once: true}))
					}
					for range 2 {
						result, err := r.merge(table, table, o)
						if err != nil {
							return err
						}
						result.Release()
					}
					return nil
				})
				if !errors.Is(err, columnar.ErrDamaged) || !strings.Contains(err.Error(), what+" changed on its way from rank 0 to rank 1") ||
					strings.Contains(err.Error(), "did not release") {
					t.Errorf("%s in exchange %d: %v", harm, exchange, err)
				}
			}
		}
	})
}

func TestOptionsThatCannotWorkAreRefused(t *testing.T) {
	table, inner := multiples(10, 1), on(columnar.Inner, "key").Join
	for want, o := range map[string]shuffle.Options{
		"an outer join":            {Join: on(columnar.Outer, "key").Join, BloomFilter: true},
		"shuffles both tables":     {Join: inner, BloomFilter: true, Broadcast: shuffle.Left},
		"ShuffleOnly":              {Join: inner, BloomFilter: true, ShuffleOnly: true},
		"1024 batches, not 1025":   {Join: inner, Batches: 1025},
		"1 to 1024 batches, not -": {Join: inner, Batches: -1, Broadcast: shuffle.Left, InPlace: true},
	} {
		if _, err := (setup{ranks: 2}).output(table, table, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for _, o := range everyWay(2)[1:] {
		err := setup{ranks: 2}.run(func(r rank) error {
			_, err := r.merge(table, table, []shuffle.Options{o, {Join: inner}}[r.group.Rank()])
			return err
		})
		if err == nil || !strings.Contains(err.Error(), "different merges") {
			t.Errorf("%s on one rank only: %v", nameOf(o), err)
		}
	}
}

func TestAsManyBatchesAsPartitionsGiveTheReferenceRows(t *testing.T) {
	betweenRanks(t, 2, func(t *testing.T, s setup) {
		o := everyWay(1024)[7]
		if s.kind == memory.GPU {
			o.Batches = cudatest.Size(o.Batches, 40)
		}
		s.expect(t, multiples(900, 2), multiples(700, 3), o)
	})
}
