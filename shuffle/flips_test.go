package shuffle_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/race"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A flipShape is two tables' rows, of which so many in each share one key.
type flipShape struct{ small, large, copies int }

// A flip is the shapes on either side of a limit at which an engine changes its method after
// an exchange. The limits that take millions of rows are tested through merge-bench.
type flip struct {
	name                       string
	unpartitioned, partitioned flipShape
	kinds                      []columnar.Kind
}

var (
	kindsWithPairs = []columnar.Kind{columnar.Inner, columnar.Left, columnar.Right, columnar.Outer}
	kindsWithFlags = []columnar.Kind{columnar.Semi, columnar.Anti}
	allKinds       = slices.Concat(kindsWithPairs, kindsWithFlags)
)

// Copies are only estimated, so those shapes keep a distance from their limit.
var flips = map[memory.Kind][]flip{
	memory.Host: {
		{"rows", flipShape{18_724, 19_000, 1}, flipShape{18_725, 19_000, 1}, allKinds},
		{"copies", flipShape{19_000, 19_001, 950}, flipShape{19_000, 19_001, 600}, kindsWithPairs},
	},
	memory.GPU: {
		{"ratio", flipShape{500, 8000, 1}, flipShape{501, 8000, 1}, allKinds},
		{"copies", flipShape{12_000, 12_001, 10_400}, flipShape{12_000, 12_001, 9400}, kindsWithFlags},
	},
}

// tables makes the shape with a random key type, nulls or none, and the small table on either
// side. One table's frequent key is rare in the other, which keeps the reference quick.
func (s flipShape) tables(random *rand.Rand) (left, right arrow.Record) {
	keyType := pick[arrow.DataType](random, numbers.Int64, numbers.Int32, numbers.Float64, arrow.BinaryTypes.String)
	nullEvery := pick(random, 1<<30, 300)
	table := func(rows int, frequent int64) arrow.Record {
		return keyed(column(keyType, rows, func(i int) (int64, bool) {
			switch {
			case i < s.copies:
				return frequent, true
			case i == s.copies:
				return -frequent, true
			}
			return 8 + 7*random.Int64N(int64(2*s.large)), random.IntN(nullEvery) > 0 // as text, a multiple of 7 is empty
		}))
	}
	small, large := table(s.small, 1), table(s.large, -1)
	if random.IntN(2) == 0 {
		return small, large
	}
	return large, small
}

// A lone rank that leaves nothing in place receives exactly the rows that it has.
func TestMergesGiveTheReferenceRowsWhereTheMethodFlips(t *testing.T) {
	large(t)
	onBothEngines(t, func(t *testing.T, engine memory.Kind) {
		s := setup{kind: engine, ranks: 1, threads: 2}
		for _, f := range flips[engine] {
			if race.Enabled {
				f.kinds = f.kinds[:1]
			}
			for _, kind := range f.kinds {
				for method, shape := range map[string]flipShape{"unpartitioned": f.unpartitioned, "partitioned": f.partitioned} {
					t.Run(fmt.Sprint(f.name, "_", kind, "_", method), func(t *testing.T) {
						random := rand.New(rand.NewPCG(uint64(kind), uint64(shape.small+shape.copies)))
						left, right := shape.tables(random)
						o := on(kind, "key")
						o.Join.NullsEqual = random.IntN(3) == 0
						s.expect(t, left, right, o)
						s.inspect(t, left, right, o, func(_ []*columnar.Table, result *shuffle.Result) {
							if result.Method != method {
								t.Errorf("%+v was joined %s", shape, result.Method)
							}
						})
					})
				}
			}
		}
	})
}
