package verify

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// wideModels returns tables with a payload of every type, and keys of which
// some match and some do not.
func wideModels() (left, right model) {
	key := keyCase{left: types.Int64, right: types.Int64}
	for i := range 20 {
		key.values = append(key.values, [3]any{i, i}, [3]any{100 + i, nil}, [3]any{nil, 200 + i})
	}
	random := rand.New(rand.NewPCG(3, 3))
	return randomModel(random, 0, onKey, []keyCase{key}, payloadTypes, 120),
		randomModel(random, 1, onKey, []keyCase{key}, payloadTypes, 120)
}

// edit changes a copy of a row's cells, since outcomes share them with the input.
func edit(r *row) []cell {
	r.cells = slices.Clone(r.cells)
	return r.cells
}

// filled returns the first row from start on whose column holds any bytes.
func filled(rows []row, column, start int) int {
	return start + slices.IndexFunc(rows[start:], func(r row) bool { return len(r.cells[column]) > 0 })
}

// damages lists ways to spoil one rank's rows.
func damages(columns int) map[string]func(rows []row) []row {
	all := map[string]func(rows []row) []row{
		"lost row":            func(rows []row) []row { return rows[1:] },
		"repeated row":        func(rows []row) []row { return append(rows, rows[0]) },
		"one row for another": func(rows []row) []row { return append(rows[1:], rows[1]) },
	}
	for c := range columns {
		all[fmt.Sprint("flipped bit in column ", c)] = func(rows []row) []row {
			cells := edit(&rows[filled(rows, c, 0)])
			cells[c] = slices.Clone(cells[c])
			cells[c][len(cells[c])-1] ^= 1
			return rows
		}
		all[fmt.Sprint("value made null in column ", c)] = func(rows []row) []row {
			edit(&rows[filled(rows, c, 0)])[c] = nil
			return rows
		}
		all[fmt.Sprint("values swapped in column ", c)] = func(rows []row) []row {
			i := filled(rows, c, 0)
			j := slices.IndexFunc(rows, func(r row) bool { return !slices.Equal(r.cells[c], rows[i].cells[c]) })
			first, second := edit(&rows[i]), edit(&rows[j])
			first[c], second[c] = second[c], first[c]
			return rows
		}
	}
	return all
}

func TestDamagedRowsAreCaught(t *testing.T) {
	inEachMemory(t, func(t *testing.T, pool *memory.Pool) {
		c := newCluster(t, pool, 2)
		left, right := wideModels()
		for _, kind := range []columnar.Kind{columnar.Inner, columnar.Outer, columnar.Anti} {
			tr := c.mustStart(Job{Join: columnar.Join{Kind: kind, LeftOn: onKey, RightOn: onKey}}, left, right)
			for name, damage := range damages(len(tr.fields[2])) {
				o := tr.correct()
				o.output[1] = damage(o.output[1])
				tr.rejects(fmt.Sprint(kind, ": ", name), o, "the join produced")
			}
			tr.accepts("after damage")
		}
		tr := c.mustStart(Job{Join: columnar.Join{LeftOn: onKey, RightOn: onKey}}, left, right)
		for side, sideName := range sideNames {
			for name, damage := range damages(len(tr.fields[side])) {
				o := tr.correct()
				o.received[side][1] = damage(o.received[side][1])
				tr.rejects(name, o, "the exchange of the "+sideName+" table")
			}
		}
	})
}

func TestGPUAcceptsARightAnswerOfEveryType(t *testing.T) {
	left, right := wideModels()
	job := Job{Join: columnar.Join{Kind: columnar.Outer, LeftOn: onKey, RightOn: onKey}}
	newCluster(t, newPool(t, memory.GPU), 1).mustStart(job, left, right).accepts("the naive join")
}

func TestWrongPartnersAreCaught(t *testing.T) {
	left, right := wideModels()
	tr := newCluster(t, newPool(t, memory.Host), 1).
		mustStart(Job{Join: columnar.Join{LeftOn: onKey, RightOn: onKey}}, left, right)
	o := tr.correct()
	first, last, split := edit(&o.output[0][0]), edit(&o.output[0][len(o.output[0])-1]), len(left.fields)
	for c := split; c < len(first); c++ {
		first[c], last[c] = last[c], first[c]
	}
	tr.rejects("two rows trade partners", o, "wrong contents")
}

func TestTheWrongJoinIsCaught(t *testing.T) {
	left, right := wideModels()
	c := newCluster(t, newPool(t, memory.Host), 1)
	for _, asked := range joins(onKey, onKey) {
		tr := c.mustStart(Job{Join: asked}, left, right)
		for _, done := range joins(onKey, onKey) {
			o := tr.correct()
			o.output[0] = naiveJoin(done, left, right)
			if (done.Kind != asked.Kind || done.NullsEqual != asked.NullsEqual) &&
				len(o.output[0][0].cells) == len(tr.fields[2]) {
				tr.rejects(fmt.Sprint(done, " for ", asked), o, "the join produced")
			}
		}
	}
}

func TestMalformedTablesAreCaught(t *testing.T) {
	const text = 6 // a string column
	inEachMemory(t, func(t *testing.T, pool *memory.Pool) {
		left, right := wideModels()
		tr := newCluster(t, pool, 2).mustStart(Job{Join: columnar.Join{LeftOn: onKey, RightOn: onKey}}, left, right)
		must := func(err error) {
			if err != nil {
				t.Error(err)
			}
		}
		for name, c := range map[string]struct {
			spoil  func(table *columnar.Table)
			reason string
		}{
			"poisoned": {func(table *columnar.Table) { must(tr.checkers[0].Poison(table)) }, "wrong contents"},
			"wild offsets": {func(table *columnar.Table) {
				must(memory.Fill(table.Columns[text].Offsets.Slice(8, 8), 0x7f))
			}, "wrong contents"},
			"lost validity": {func(table *columnar.Table) {
				table.Columns[text].Validity = memory.Buffer{}
			}, "wrong contents"},
			"short values": {func(table *columnar.Table) {
				table.Columns[0].Values = table.Columns[0].Values.Slice(0, 8)
			}, "hold fewer"},
			"short offsets": {func(table *columnar.Table) {
				table.Columns[text].Offsets = table.Columns[text].Offsets.Slice(0, 8*table.Rows)
			}, "hold fewer"},
			"missing column": {func(table *columnar.Table) { table.Columns = table.Columns[1:] }, "columns, not"},
			"wrong name":     {func(table *columnar.Table) { table.Columns[1].Field.Name += "_x" }, "in place of"},
			"wrong type": {func(table *columnar.Table) {
				table.Columns[0].Field.Type = types.Float64
			}, "in place of"},
		} {
			for which := range 3 {
				o := tr.correct()
				o.spoil = func(tables [3]*columnar.Table) { c.spoil(tables[which]) }
				tr.rejects(name, o, c.reason)
			}
		}
		tr.accepts("after damage")
	})
}

func TestAnIterationThatShowsNothingIsCaught(t *testing.T) {
	left, right := wideModels()
	tr := newCluster(t, newPool(t, memory.Host), 1).
		mustStart(Job{Join: columnar.Join{LeftOn: onKey, RightOn: onKey}}, left, right)
	tr.accepts("first iteration")
	if err := tr.checkers[0].Verify(); err == nil {
		t.Error("the previous iteration's tables passed again")
	}
}

func TestEveryRankMustGetTheBroadcast(t *testing.T) {
	left, right := wideModels()
	c := newCluster(t, newPool(t, memory.Host), 3)
	for side, job := range []Job{{BroadcastLeft: true}, {BroadcastRight: true}} {
		job.Join = columnar.Join{LeftOn: onKey, RightOn: onKey}
		tr := c.mustStart(job, left, right)
		tr.accepts("broadcast")
		o := tr.correct()
		ranks := o.received[side]
		ranks[1][0], ranks[2][1] = ranks[2][1], ranks[1][0] // the total over all ranks is unchanged
		tr.rejects("rows on the wrong rank", o, "the broadcast of the "+sideNames[side]+" table gave rank 1")
	}
}
