package host

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

const nullID = -1

func rowNumbers(dst memory.Buffer) backend.ColumnMove {
	return backend.ColumnMove{Form: backend.RowNumber, Width: 4, Stride: 4, Dst: dst}
}

// collidingString gives each id its own string, and each three in a row the same word.
func collidingString(id int64) string {
	const length = 16
	seed := uint64(backend.NullWord)
	second := backend.Mix(seed*length^uint64(id)) ^ uint64(id/3)
	return string(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(id)), second))
}

// keyForms turn ids into key columns.
var keyForms = []func(*testing.T, []int64) backend.Key{
	func(t *testing.T, ids []int64) backend.Key {
		return backend.Key{Coding: backend.Coding{Width: 8}, Values: guarded(t, ids)}
	},
	func(t *testing.T, ids []int64) backend.Key {
		return stringKey(t, convert(ids, func(id int64) string { return fmt.Sprint(id * id) }))
	},
	func(t *testing.T, ids []int64) backend.Key { return stringKey(t, convert(ids, collidingString)) },
}

func convert(ids []int64, text func(int64) string) (strings []string) {
	for _, id := range ids {
		strings = append(strings, text(id))
	}
	return strings
}

// newSide makes a side with words. All its rows are in one of several partitions, which is thus hot.
func newSide(t *testing.T, ids []int64, form int) backend.Side {
	rows, half, k := int64(len(ids)), uint32(len(ids)/2), keyForms[form](t, ids)
	if slices.Contains(ids, nullID) {
		k.Validity = guarded(t, make([]byte, (rows+7)/8))
		for row, id := range ids {
			k.Validity.Bytes()[row/8] |= byte(one(id != nullID)) << (row % 8)
		}
	}
	s := backend.Side{
		Keys:       backend.Keys{Rows: rows, Columns: []backend.Key{k}, Narrow: form == 0},
		Words:      backend.Words{Rows: rows, Values: guarded(t, ids)},
		Partitions: [][]backend.Span{{{Rows: half}, {Start: half, Rows: uint32(rows) - half}}, 7: nil},
	}
	if err := New(1).Words(s.Keys, s.Words); err != nil {
		t.Fatal(err)
	}
	s.Valid = k.Validity
	return s
}

// randomIDs are unique, or repeat, or have a hot one, and may be null.
func randomIDs(random *rand.Rand, hot int) []int64 {
	ids := make([]int64, 1+random.IntN([]int{20, 3000, 3 * grain}[random.IntN(3)]))
	repeats, nulls := random.IntN(2) == 0, random.IntN(3) == 0
	for i, id := range random.Perm(len(ids)) {
		switch ids[i] = int64(id); {
		case nulls && random.IntN(10) == 0:
			ids[i] = nullID
		case repeats && random.IntN(len(ids)) < hot:
			ids[i] = 0
		case repeats:
			ids[i] = random.Int64N(int64(len(ids)))
		}
	}
	return ids
}

// A reference is a join's answer, found with a map.
type reference struct {
	pairs         []uint64 // sorted: the probe row in the high half, the build row in the low
	flags         [2][]byte
	hits, sampled int64 // of the sample: rows that match, and their pairs
}

func newReference(build, probe []int64, samples int64) reference {
	r, rowsOf := reference{flags: [2][]byte{make([]byte, len(build)), make([]byte, len(probe))}}, map[int64][]int{}
	for row, id := range build {
		rowsOf[id] = append(rowsOf[id], row)
	}
	delete(rowsOf, nullID)
	for row, id := range probe {
		for _, partner := range rowsOf[id] {
			r.pairs, r.flags[0][partner], r.flags[1][row] = append(r.pairs, uint64(row)<<32|uint64(partner)), 1, 1
		}
	}
	for i := range samples {
		pairs := int64(len(rowsOf[probe[backend.SampleRow(i, samples, int64(len(probe)))]]))
		r.hits, r.sampled = r.hits+min(pairs, 1), r.sampled+pairs
	}
	return r
}

// check runs a join with too little room and with enough. Only the sides that have flags are checked for them.
func (r reference) check(t *testing.T, job backend.Match, join func(backend.Match) (int64, error)) {
	t.Helper()
	heap, want := &dirtyHeap{t: t}, int64(len(r.pairs))
	for _, job.Capacity = range []int64{want / 2, want} {
		build, probe := heap.buffer(4*int(job.Capacity)), heap.buffer(4*int(job.Capacity))
		if !job.FlagsOnly {
			job.Build.Moves = []backend.ColumnMove{rowNumbers(build)}
			job.Probe.Moves = []backend.ColumnMove{rowNumbers(probe)}
		}
		if got, err := join(job); err != nil || !job.FlagsOnly && got != want {
			t.Fatalf("with room for %d: got %d pairs and error %v, want %d", job.Capacity, got, err, want)
		}
		var pairs []uint64
		for i, row := range memory.View[uint32](probe) {
			pairs = append(pairs, uint64(row)<<32|uint64(memory.View[uint32](build)[i]))
		}
		if slices.Sort(pairs); job.Capacity == want && !job.FlagsOnly && !slices.Equal(pairs, r.pairs) {
			t.Fatalf("the %d pairs are wrong", want)
		}
	}
	for side, flags := range []memory.Buffer{job.Build.Matched, job.Probe.Matched} {
		if flags.Len() > 0 && !slices.Equal(flags.Bytes(), r.flags[side]) {
			t.Fatalf("the flags of side %d are wrong", side)
		}
	}
}

func TestJoinsAgreeWithAMap(t *testing.T) {
	eachSeed(t, 45, func(t *testing.T, random *rand.Rand) {
		hot := [][2]int{{0, 0}, {400, 400}, {sharedPairs, 4}, {4, sharedPairs}}[random.IntN(4)]
		build, probe, form := randomIDs(random, hot[0]), randomIDs(random, hot[1]), random.IntN(len(keyForms))
		samples := 1 + random.Int64N(int64(len(probe)))
		want, b := newReference(build, probe, samples), New(1+random.IntN(4))
		job := backend.Match{
			Build: newSide(t, build, form), Probe: newSide(t, probe, form),
			Exact: form == 0, FlagsOnly: random.IntN(3) == 0,
		}

		// The pieces of a hot partition may set a flag at once, to the same value. The race
		// detector does not watch these pages.
		partitioned := job
		partitioned.Probe.Matched = guarded(t, make([]byte, len(probe)))
		if !job.FlagsOnly {
			partitioned.Build.Matched = guarded(t, make([]byte, len(build)))
		}
		want.check(t, partitioned, b.Match)

		flagged := random.IntN(2)
		if flagged == 0 || !job.FlagsOnly {
			job.Build.Matched = memory.Wrap(make([]byte, len(build)))
		}
		if flagged == 1 || !job.FlagsOnly {
			job.Probe.Matched = memory.Wrap(make([]byte, len(probe)))
		}
		if form != 0 || random.IntN(2) == 0 {
			job.Probe.Words = backend.Words{Rows: job.Probe.Rows}
		}
		table, err := b.Build(job, &dirtyHeap{t: t})
		if err != nil {
			t.Fatal(err)
		}
		hits, pairs, err := table.Sample(job, samples)
		if err != nil || hits != want.hits || !job.FlagsOnly && pairs != want.sampled {
			t.Errorf("a sample of %d gave %d hits, %d pairs and error %v, want %d and %d",
				samples, hits, pairs, err, want.hits, want.sampled)
		}
		want.check(t, job, table.Probe)
	})
}

func TestCollidingStringsCollide(t *testing.T) {
	words := memory.View[uint64](newSide(t, []int64{3, 4, 5, 6}, 2).Values)
	if words[0] != words[1] || words[1] != words[2] || words[2] == words[3] {
		t.Errorf("got the words %x, want three alike and another", words)
	}
}

// Visiting these pairs would take hours.
func TestAHotKeyIsCountedWithoutItsPairs(t *testing.T) {
	const rows = 1 << 20
	b, s := New(3), newSide(t, make([]int64, rows), 0)
	job := backend.Match{Build: s, Probe: s, Exact: true, Capacity: rows}
	table, err := b.Build(job, &dirtyHeap{t: t})
	if err != nil {
		t.Fatal(err)
	}
	for method, join := range []func(backend.Match) (int64, error){b.Match, table.Probe} {
		if got, err := join(job); got != rows*rows || err != nil {
			t.Errorf("%v: got %d pairs and error %v, want %d", packed.Method(method), got, err, int64(rows*rows))
		}
	}
}

func TestKeysThatCrowdOneShardAreAllFound(t *testing.T) {
	const shards = 3
	var ids []int64
	for id := int64(0); len(ids) < shards*grain; id++ {
		if hashOne(uint64(id), tableSeed, shards) == 0 {
			ids = append(ids, id)
		}
	}
	ids = append([]int64{ids[0]}, ids...)
	job := backend.Match{Build: newSide(t, ids, 0), Probe: newSide(t, ids[:100], 0), Exact: true}
	table, err := New(shards).Build(job, &dirtyHeap{t: t})
	if err != nil {
		t.Fatal(err)
	}
	if h := table.(*hashTable); int(h.shardBuckets) != len(h.buckets) {
		t.Error("the keys did not overfill a shard")
	}
	newReference(ids, ids[:100], 0).check(t, job, table.Probe)
}
