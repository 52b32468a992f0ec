package shuffle_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A placement collects where a shuffle put the rows of some tables, whose keys come first.
type placement struct {
	sync.Mutex
	rows   [][]string // by table
	rankOf map[string]int
	apart  []string // keys that are on two ranks
}

func (p *placement) add(rank, table int, received arrow.Record) {
	p.Lock()
	defer p.Unlock()
	p.rows[table] = append(p.rows[table], rowsOf(received)...)
	for row := range int(received.NumRows()) {
		key := cell(received.Column(0), row)
		if earlier, known := p.rankOf[key]; known && earlier != rank {
			p.apart = append(p.apart, key)
		}
		p.rankOf[key] = rank
	}
}

func newPlacement(tables int) *placement {
	return &placement{rows: make([][]string, tables), rankOf: map[string]int{}}
}

func (p *placement) require(t *testing.T, inputs ...arrow.Record) {
	t.Helper()
	for i, input := range inputs {
		if got, want := slices.Sorted(slices.Values(p.rows[i])), slices.Sorted(slices.Values(rowsOf(input))); !slices.Equal(got, want) {
			t.Errorf("table %d (%v): %d rows arrived, which are not the %d that left", i, input.Schema(), len(got), len(want))
		}
	}
	if len(p.apart) > 0 {
		t.Errorf("keys on two ranks: %q", p.apart)
	}
}

func TestAnyNumberOfTablesKeepTheirRowsAndEqualKeysMeet(t *testing.T) {
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		for seed := range cudatest.Size[uint64](60, 12) {
			t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 2))
				family, keys := pick(random, families...), shuffle.Keys{NullsEqual: true}
				inputs := make([]arrow.Record, 1+seed%4)
				for i := range inputs {
					rows := pick(random, 0, 5, 300, 700)
					values := func(int) (int64, bool) { return random.Int64N(100) - 25, random.IntN(20) > 0 }
					inputs[i] = record("key", column(pick(random, family...), rows, values),
						"payload", column(pick(random, pick(random, families...)...), rows, values))
					keys.On = append(keys.On, []string{"key"})
				}
				placed, rounds := newPlacement(len(inputs)), pick(random, 0, 0, 3)
				batches, compress := pick(random, 0, 0, 2, 5), seed%3 == 0
				err := setup{kind: kind, ranks: pick(random, rankCounts(1, 2, 3, 5)...)}.run(func(r rank) error {
					collect := func(received []*columnar.Table) error {
						for i, table := range received {
							rows, err := table.Record(0, table.Rows)
							if err != nil {
								return err
							}
							placed.add(int(r.group.Rank()), i, rows)
						}
						return nil
					}
					o := shuffle.Options{Rounds: rounds, Batches: batches, Compress: compress, AfterRound: collect}
					tables, release, err := r.load(&o, inputs...)
					defer release()
					if err != nil {
						return err
					}
					result, err := r.Shuffle(tables, keys, o)
					if err != nil {
						return err
					}
					defer result.Release()
					return collect(result.Received)
				})
				if err != nil {
					t.Fatal(err)
				}
				placed.require(t, inputs...)
			})
		}
	})
}

func TestAShuffleRefusesBadKeysByName(t *testing.T) {
	whole, text := keyed(fromJSON(numbers.Int64, "[1]")), keyed(fromJSON(arrow.BinaryTypes.String, `["a"]`))
	key := []string{"key"}
	for want, c := range map[string]struct {
		inputs []arrow.Record
		on     [][]string
	}{
		`the table has no column "id"`:                          {[]arrow.Record{whole}, [][]string{{"id"}}},
		`1st key "key" (int64) cannot be compared with 3rd key`: {[]arrow.Record{whole, whole, text}, [][]string{key, key, key}},
		"for 2 tables": {[]arrow.Record{whole, whole}, [][]string{key}},
		"for 0 tables": {},
	} {
		err := setup{ranks: 1}.run(func(r rank) error {
			tables, release, err := r.load(&shuffle.Options{}, c.inputs...)
			defer release()
			if err == nil {
				_, err = r.Shuffle(tables, shuffle.Keys{On: c.on}, shuffle.Options{})
			}
			return err
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// One rank is slow after each round. The other's clock must not run meanwhile either.
func TestWhatHappensAfterARoundIsInNoSpan(t *testing.T) {
	table := keyed(int64s(1000, func(i int) int64 { return int64(i) }))
	var lock sync.Mutex
	var pauses, spans []shuffle.Span
	err := setup{ranks: 2}.run(func(r rank) error {
		o := on(columnar.Inner, "key")
		o.Rounds, o.AfterRound = 3, func([]*columnar.Table) error {
			if r.group.Rank() == 1 {
				start := time.Now()
				time.Sleep(20 * time.Millisecond)
				// A barrier's release is known on another clock, and so only nearly.
				pauses = append(pauses, shuffle.Span{Start: start.Add(time.Millisecond), End: time.Now().Add(-time.Millisecond)})
			}
			return nil
		}
		result, err := r.merge(table, table, o)
		if err != nil {
			return err
		}
		defer result.Release()
		var sum time.Duration
		for _, span := range result.Spans {
			sum += span.End.Sub(span.Start)
		}
		if sum != result.Wall {
			t.Errorf("the spans add up to %v of %v", sum, result.Wall)
		}
		lock.Lock()
		defer lock.Unlock()
		spans = append(spans, result.Spans...)
		return nil
	})
	if err != nil || len(pauses) != 3 || len(spans) == 0 {
		t.Fatal(err, pauses, spans)
	}
	for _, pause := range pauses {
		for _, span := range spans {
			if span.Start.Before(pause.End) && pause.Start.Before(span.End) {
				t.Errorf("%+v overlaps the pause %+v", span, pause)
			}
		}
	}
}
