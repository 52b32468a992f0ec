package shuffle_test

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	arrowmemory "github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// Two ranks each hold some orders and some cities, and get back their share of
// the left join. Here they are goroutines; processes use group.Join instead.
func Example() {
	orders := []arrow.Record{
		cityTable("item", `[{"city": "Oslo", "item": "skis"}, {"city": "Lima", "item": "tea"}]`),
		cityTable("item", `[{"city": "Oslo", "item": "wax"}, {"city": "Bern", "item": "map"}]`),
	}
	cities := []arrow.Record{
		cityTable("country", `[{"city": "Lima", "country": "Peru"}]`),
		cityTable("country", `[{"city": "Oslo", "country": "Norway"}]`),
	}
	join := columnar.Join{Kind: columnar.Left, LeftOn: []string{"city"}, RightOn: []string{"city"}}

	groups, err := group.Local(2, time.Minute)
	if err != nil {
		log.Fatal(err)
	}
	outputs := make([][]arrow.Record, len(groups))
	var ranks sync.WaitGroup
	for rank, g := range groups {
		ranks.Go(func() {
			defer g.Close()
			var err error
			if outputs[rank], err = mergeRecords(g, orders[rank], cities[rank], join); err != nil {
				log.Panic(err)
			}
		})
	}
	ranks.Wait()

	var lines []string
	for _, out := range slices.Concat(outputs...) {
		for row := range int(out.NumRows()) {
			lines = append(lines, fmt.Sprintln(out.Column(0).ValueStr(row), out.Column(1).ValueStr(row), out.Column(2).ValueStr(row)))
		}
	}
	slices.Sort(lines)
	fmt.Print(strings.Join(lines, ""))
	// Output:
	// Bern map (null)
	// Lima tea Peru
	// Oslo skis Norway
	// Oslo wax Norway
}

// mergeRecords is one rank's part. For a GPU, give the pool and the transport a
// device from memory.OpenDevice, and the pool the kind memory.GPU.
func mergeRecords(g *group.Group, left, right arrow.Record, join columnar.Join) ([]arrow.Record, error) {
	pool, err := memory.NewPool(memory.Options{})
	if err != nil {
		return nil, err
	}
	defer pool.Close() // which frees the tables too
	engine, err := columnar.NewEngine(pool, 0)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	link, err := transport.Open(g, transport.Options{})
	if err != nil {
		return nil, err
	}
	defer link.Close()

	var tables [2]*columnar.Table
	for i, in := range []arrow.Record{left, right} {
		if tables[i], err = columnar.FromRecords(pool, in.Schema(), in); err != nil {
			return nil, err
		}
	}
	result, err := shuffle.New(g, link, engine).Merge(tables[0], tables[1], shuffle.Options{Join: join})
	if err != nil {
		return nil, err
	}
	records := make([]arrow.Record, len(result.Output))
	for i, table := range result.Output {
		if records[i], err = table.Record(0, table.Rows); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func cityTable(other, rows string) arrow.Record {
	text := arrow.BinaryTypes.String
	schema := arrow.NewSchema([]arrow.Field{{Name: "city", Type: text}, {Name: other, Type: text}}, nil)
	table, _, err := array.RecordFromJSON(arrowmemory.DefaultAllocator, schema, strings.NewReader(rows))
	if err != nil {
		log.Panic(err)
	}
	return table
}
