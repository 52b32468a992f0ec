package verify

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// move takes the first row of a rank that is null, or that is not, to another rank.
func move(ranks [][]row, from, to int, null bool) {
	i := slices.IndexFunc(ranks[from], func(r row) bool { return r.null == null })
	ranks[to] = append(ranks[to], ranks[from][i])
	ranks[from] = slices.Delete(ranks[from], i, i+1)
}

func TestMisplacedRowsAreCaught(t *testing.T) { testMisplacedRowsAreCaught(t, newPool(t, memory.Host)) }

func TestMisplacedRowsAreCaughtOnAGPU(t *testing.T) {
	testMisplacedRowsAreCaught(t, newPool(t, memory.GPU))
}

// No key has a partner, and every row is conserved: only placement can tell.
func testMisplacedRowsAreCaught(t *testing.T, pool *memory.Pool) {
	c := newCluster(t, pool, 3)
	for _, shape := range []generate.Shape{"dense", "string"} {
		spec := generate.Spec{Rows: 100, Workers: 3, Match: 0, Keys: shape, PayloadColumns: 1, NullFraction: 0.2}
		left, right := generatedModels(t, spec)
		job := Job{Join: columnar.Join{LeftOn: onKey, RightOn: onKey}, Generated: &spec, ShuffleOnly: shape == "string"}
		tr := c.mustStart(job, left, right)
		for side, name := range sideNames {
			for sabotage, apply := range map[string]func(ranks [][]row){
				"nothing sent": func(ranks [][]row) { copy(ranks, tr.unsent(side)) },
				"ranks rotated": func(ranks [][]row) {
					ranks[0], ranks[1], ranks[2] = ranks[1], ranks[2], ranks[0]
				},
				"one row misplaced": func(ranks [][]row) { move(ranks, 1, 2, false) },
				"two rows swapped":  func(ranks [][]row) { move(ranks, 1, 2, false); move(ranks, 2, 1, false) },
			} {
				o := tr.correct()
				apply(o.received[side])
				tr.rejects(sabotage, o, "rows of the "+name+" table after the exchange, not counting those with a null")
			}
			o := tr.correct()
			move(o.received[side], 1, 2, true)
			if err := tr.verify(o); err != nil {
				t.Errorf("a row that matches nothing may be anywhere: %v", err)
			}
			o.received[side][2] = o.received[side][2][:len(o.received[side][2])-1]
			tr.rejects("a lost null", o, "the exchange of the "+name+" table delivered 299 rows, not 300")
		}

		job.Join.NullsEqual, job.ShuffleOnly = true, true
		tr = c.mustStart(job, left, right)
		tr.accepts("equal nulls")
		o := tr.correct()
		home := tr.owners(0)[slices.IndexFunc(left.rows, func(r row) bool { return r.null })]
		move(o.received[leftSide], home, (home+1)%3, true)
		tr.rejects("equal nulls apart", o, "belong there")

		for staying, job := range []Job{{BroadcastRight: true}, {BroadcastLeft: true}} {
			job.Join = columnar.Join{LeftOn: onKey, RightOn: onKey}
			tr = c.mustStart(job, left, right)
			tr.accepts("broadcast")
			for _, null := range []bool{false, true} {
				o := tr.correct()
				move(o.received[staying], 2, 1, null)
				const want = "rank 1 holds 101 rows of the %s table after the exchange, and 100 belong there"
				tr.rejects("the staying table moved", o, fmt.Sprintf(want, sideNames[staying]))
			}
		}
	}
}

func TestASingleTableIsChecked(t *testing.T) {
	c := newCluster(t, newPool(t, memory.Host), 2)
	spec := generate.Spec{Rows: 1000, Workers: 2, PayloadColumns: 1}
	for _, test := range []struct {
		lost int64
		want string
	}{
		{lost: 0, want: "rank 0 holds 1,000 rows of the table after the exchange"},
		{lost: 1, want: "the exchange of the table delivered 1,998 rows, not 2,000"},
	} {
		err := errors.Join(c.each(func(rank int) error {
			table, _, err := spec.Tables(c.pool, rank)
			if err != nil {
				return err
			}
			checker, err := New(c.groups[rank], nil, Job{Join: columnar.Join{LeftOn: onKey}, ShuffleOnly: true}, table)
			if err != nil {
				return err
			}
			table.Rows -= test.lost
			return errors.Join(checker.Received(table), checker.Verify())
		})...)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestJobsWithNoRightAnswerAreRefused(t *testing.T) {
	one, two := columnar.Join{LeftOn: onKey}, columnar.Join{LeftOn: onKey, RightOn: onKey}
	for _, test := range []struct {
		job    Job
		tables int
	}{
		{job: Job{Join: one}, tables: 1},
		{job: Job{Join: one, ShuffleOnly: true, BroadcastLeft: true}, tables: 1},
		{job: Job{Join: one, ShuffleOnly: true}, tables: 2},
		{job: Job{Join: two, ShuffleOnly: true}, tables: 1},
		{job: Job{Join: two}, tables: 3},
		{job: Job{}, tables: 2},
		{job: Job{Join: columnar.Join{Kind: columnar.Anti + 1, LeftOn: onKey, RightOn: onKey}}, tables: 2},
	} {
		if test.job.validate(test.tables) == nil {
			t.Errorf("%+v of %d tables was accepted", test.job, test.tables)
		}
	}
}

func TestGPUSumsByRankForTheMostRanks(t *testing.T) {
	spec := generate.Spec{Rows: 5000, Workers: 1, PayloadColumns: 1}
	load := func(kind memory.Kind) rows {
		table, other, err := spec.Tables(newPool(t, kind), 0)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(table.Release)
		other.Release()
		found, err := rowsOf(table, spec.Schema().Fields())
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	device, host := load(memory.GPU), load(memory.Host)
	hashes, want := make([]uint64, spec.Rows), make([]sum, kernelRanks)
	for from := int64(0); from < spec.Rows; from += blockRows {
		hashRows(hashes[from:min(from+blockRows, spec.Rows)], seeds[leftSide], host.columns, from)
	}
	for row, key := range memory.View[uint64](host.columns[0].values) {
		want[rankOf(key, kernelRanks)].add(sum{Rows: 1, Hash: (hashes[row] | 1) * noFactor})
	}
	var k kernels
	defer k.close()
	const keyColumn = 0
	got, err := k.sumByRank(deviceOf(device.columns), device.whole(), keyColumn, kernelRanks)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the kernel's sums differ from the host's (error %v)", err)
	}
}
