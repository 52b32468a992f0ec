package dataset

import (
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A frame holds a table's values as Arrow prints them, by column.
type frame map[string][]string

func mustNew(t *testing.T, s Spec) *Dataset {
	t.Helper()
	d, err := New(s)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// read makes every rank's share of both tables, and returns them with their bytes.
func read(t *testing.T, s Spec) (frames [2]frame, bytes [2]int64) {
	t.Helper()
	pool, err := memory.NewPool(memory.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	for side, table := range mustNew(t, s).Tables {
		frames[side] = frame{}
		for rank := range s.Workers {
			from, to := table.Share(rank, s.Workers)
			made, err := table.Make(pool, from, to, 2)
			if err != nil {
				t.Fatal(err)
			}
			record, err := made.Record(0, made.Rows)
			if err != nil || !record.Schema().Equal(table.Schema()) {
				t.Fatalf("%+v: %v, %v", s, err, made.Schema())
			}
			for i, values := range record.Columns() {
				name := record.ColumnName(i)
				for row := range values.Len() {
					frames[side][name] = append(frames[side][name], values.ValueStr(row))
				}
			}
			bytes[side] += made.Bytes()
			made.Release()
		}
	}
	return frames, bytes
}

func histogram[T comparable](values []T) map[T]int64 {
	counts := map[T]int64{}
	for _, value := range values {
		counts[value]++
	}
	return counts
}

func TestSizesAreThoseOfANaiveJoin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range Names {
		for _, rows := range []int64{0, 1, 9, 28, random.Int64N(500), 2200} {
			s := Spec{Name: name, Rows: rows, Workers: 3, Seed: random.Uint64()}
			d := mustNew(t, s)
			frames, bytes := read(t, s)
			keys := [2][]string{frames[0][d.Join.LeftOn[0]], frames[1][d.Join.RightOn[0]]}
			left, right := histogram(keys[0]), histogram(keys[1])
			var output, outputKeys int64
			for key, count := range left {
				if right[key] > 0 || d.Join.Kind == columnar.Left {
					output, outputKeys = output+count*max(right[key], 1), outputKeys+1
				}
			}
			if output != d.OutputRows || outputKeys != d.OutputKeys || max(len(keys[0]), len(keys[1])) != int(3*rows) {
				t.Errorf("%+v: %d rows of %d keys, said to be %d of %d",
					s, output, outputKeys, d.OutputRows, d.OutputKeys)
			}
			for side, table := range d.Tables {
				row, _ := table.RowBytes()
				if len(keys[side]) != int(table.Rows) || len(histogram(keys[side])) != int(table.Keys) ||
					math.Abs(row*float64(table.Rows)-float64(bytes[side])) > float64(bytes[side])/100 {
					t.Errorf("%+v, side %d: %d rows of %d bytes, said to be %d of %v each",
						s, side, len(keys[side]), bytes[side], table.Rows, row)
				}
			}
		}
	}
}

func TestTheSeedFixesTheRowsForAnyNumberOfWorkers(t *testing.T) {
	for _, name := range Names {
		one, _ := read(t, Spec{Name: name, Rows: 210, Workers: 1})
		seven, _ := read(t, Spec{Name: name, Rows: 30, Workers: 7})
		other, _ := read(t, Spec{Name: name, Rows: 210, Workers: 1, Seed: 1})
		if !reflect.DeepEqual(one, seven) ||
			reflect.DeepEqual(one[0], other[0]) || reflect.DeepEqual(one[1], other[1]) {
			t.Errorf("%s: the rows depend on the workers, or not on the seed", name)
		}
	}
}

func TestQuestionsHaveTheirTables(t *testing.T) {
	describe := func(table Table) string {
		words := []string{strconv.FormatInt(table.Rows, 10)}
		for _, field := range table.Schema().Fields() {
			words = append(words, field.Name)
		}
		return strings.Join(words, " ")
	}
	for name, want := range map[string]string{
		"dbbench-q1": "10 id1 id4 v2, inner on id1",
		"dbbench-q2": "10000 id1 id2 id4 id5 v2, inner on id2",
		"dbbench-q3": "10000 id1 id2 id4 id5 v2, left on id2",
		"dbbench-q4": "10000 id1 id2 id4 id5 v2, inner on id5",
		"dbbench-q5": "10000000 id1 id2 id3 id4 id5 id6 v2, inner on id3",
	} {
		d := mustNew(t, Spec{Name: name, Rows: 5e6, Workers: 2})
		got := describe(d.Tables[1]) + ", " + d.Join.Kind.String() + " on " + d.Join.LeftOn[0]
		if got != want || describe(d.Tables[0]) != "10000000 id1 id2 id3 id4 id5 id6 v1" ||
			d.Join.Kind == columnar.Inner && d.OutputRows != 9e6 {
			t.Errorf("%s: %s with %s gives %d rows", name, describe(d.Tables[0]), got, d.OutputRows)
		}
	}
	for rows, want := range map[int64]string{1.9e9: "int32", 2e9: "int64"} {
		schema := mustNew(t, Spec{Name: "dbbench-q5", Rows: rows, Workers: 1}).Tables[0].Schema()
		if schema.Field(1).Type.Name() != "int32" || schema.Field(2).Type.Name() != want {
			t.Errorf("%d rows have %v", rows, schema)
		}
	}
}

func TestNineTenthsOfEachDomainAreOnBothSides(t *testing.T) {
	frames, _ := read(t, Spec{Name: "dbbench-q5", Rows: 20_000, Workers: 1})
	for id, want := range map[string]struct {
		spelt        string
		size, shared int
	}{"id1": {"id4", 1, 1}, "id2": {"id5", 20, 18}, "id3": {"id6", 20_000, 18_000}} {
		left, right := histogram(frames[0][id]), histogram(frames[1][id])
		shared := maps.Clone(left)
		maps.DeleteFunc(shared, func(value string, _ int64) bool { return right[value] == 0 })
		if len(left) != want.size || len(right) != want.size || len(shared) != want.shared {
			t.Errorf("%s has %d left and %d right values, %d shared", id, len(left), len(right), len(shared))
		}
		for _, f := range frames {
			if !slices.EqualFunc(f[id], f[want.spelt], func(n, text string) bool { return text == "id"+n }) {
				t.Errorf("%s does not spell %s", want.spelt, id)
			}
		}
	}
	// In random order, half of the ids are above the one before.
	ids, rises := integers(t, frames[0]["id3"]), 0
	for i := range len(ids) - 1 {
		if ids[i+1] > ids[i] {
			rises++
		}
	}
	if rises < 9700 || rises > 10_300 {
		t.Errorf("id3 rises %d times", rises)
	}
}

func integers(t *testing.T, texts []string) (all []int) {
	t.Helper()
	for _, text := range texts {
		n, err := strconv.Atoi(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, n)
	}
	return all
}

func TestOrdersAreSortedSparseAndHaveOneToSevenLines(t *testing.T) {
	frames, _ := read(t, Spec{Name: "orders-lineitem", Rows: 2803, Workers: 2})
	orders, lines := integers(t, frames[0]["o_orderkey"]), integers(t, frames[1]["l_orderkey"])
	if !slices.IsSorted(lines) || !slices.Equal(slices.Compact(slices.Clone(lines)), orders) ||
		len(orders) != 1402 || orders[len(orders)-1] < 3*len(orders) {
		t.Fatalf("%d orders up to key %d", len(orders), orders[len(orders)-1])
	}
	perOrder := histogram(lines)
	sizes, successions := histogram(slices.Collect(maps.Values(perOrder))), map[[2]int64]bool{}
	for i := range len(orders) - 1 {
		successions[[2]int64{perOrder[orders[i]], perOrder[orders[i+1]]}] = true
	}
	want := map[int64]int64{1: 200, 2: 201, 3: 200, 4: 201, 5: 200, 6: 200, 7: 200}
	if !maps.Equal(sizes, want) || len(successions) < 7*6 {
		t.Errorf("orders by their lines: %v, in %d successions", sizes, len(successions))
	}
	for i, number := range integers(t, frames[1]["l_linenumber"]) {
		order, _ := slices.BinarySearch(orders, lines[i])
		first, _ := slices.BinarySearch(lines, lines[i])
		if number != i-first+1 || frames[1]["l_shipdate"][i] <= frames[0]["o_orderdate"][order] {
			t.Fatalf("line %d has the number %d, and is shipped on %s", i, number, frames[1]["l_shipdate"][i])
		}
	}
	for _, comments := range [][]string{frames[0]["o_comment"], frames[1]["l_comment"]} {
		if distinct := len(histogram(comments)); distinct < len(comments)*9/10 {
			t.Errorf("%d comments, of which %d differ", len(comments), distinct)
		}
	}
}
