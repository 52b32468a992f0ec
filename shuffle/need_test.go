package shuffle_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/shuffle"
)

func TestEveryWayToSendFitsInThePoolThatItsDemandAsksFor(t *testing.T) {
	large(t)
	rows := cudatest.Size[int64](240_000, 60_000)
	random := rand.New(rand.NewPCG(3, 4))
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		// All rows pass a filter, and their frames are nearly as large as they are.
		values := int64s(int(rows), func(int) int64 { return random.Int64N(1 << 62) })
		table := record("key", values, "payload", values)
		load := shuffle.Load{Schema: table.Schema(), Rows: rows * 2 / 3, Bytes: 16 * rows * 2 / 3, ReceivedRows: rows / 2}
		for _, o := range everyWay(4) {
			d := shuffle.Demand{Left: load, Right: load, Ranks: 2, OutputRows: rows / 2, Options: o}
			if _, err := (setup{kind: kind, ranks: 2, limit: d.Need()}).output(table, table, o); err != nil {
				t.Errorf("%s: %v", nameOf(o), err)
			}
		}
	})
}

func TestAMergeFitsInThePoolThatItsDemandAsksFor(t *testing.T) {
	large(t)
	const rows = 200_000
	keyTypes := []arrow.DataType{numbers.Int64, numbers.Int32, &arrow.Decimal128Type{Precision: 20}}
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		for _, keyType := range cudatest.Size(keyTypes, keyTypes[2:]) {
			table := keyed(column(keyType, rows, func(i int) (int64, bool) { return int64(i), true }))
			width, _ := columnar.Width(keyType)
			load := shuffle.Load{Schema: table.Schema(), Rows: rows, Bytes: rows * int64(width+8), ReceivedRows: rows}
			for _, how := range []columnar.Kind{columnar.Inner, columnar.Outer, columnar.Semi} {
				t.Run(fmt.Sprint(keyType.Name(), "_", how), func(t *testing.T) {
					d := shuffle.Demand{Left: load, Right: load, Ranks: 1, OutputRows: rows, Options: on(how, "key")}
					if _, err := (setup{kind: kind, ranks: 1, limit: d.Need()}).output(table, table, d.Options); err != nil {
						t.Errorf("in memory: %v", err)
					}
					limit := d.Need() / 4
					var err error
					if d.Options.Rounds, _, err = d.Rounds(limit); err != nil || d.Options.Rounds < 4 {
						t.Fatalf("got %d rounds and error %v for a quarter of the need", d.Options.Rounds, err)
					}
					if _, err := (setup{kind: kind, ranks: 1, limit: limit}).output(table, table, d.Options); err != nil {
						t.Errorf("in %d rounds: %v", d.Options.Rounds, err)
					}
				})
			}
		}
	})
}

// It is for Merge to refuse such a join, with an error that says why.
func TestNeedOfAJoinThatLacksItsLeftKeys(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "key", Type: arrow.PrimitiveTypes.Int64}}, nil)
	load := shuffle.Load{Schema: schema, Rows: 1000, Bytes: 8000, ReceivedRows: 1000}
	d := shuffle.Demand{Left: load, Right: load, Ranks: 2}
	d.Options.Join.RightOn = []string{"key"}
	if need := d.Need(); need < 2*load.Bytes {
		t.Errorf("it needs %d bytes, less than its inputs", need)
	}
}
