package gpu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/internal/host"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/owned"
)

// A rig drives a backend directly, to reach shapes that no table size picks.
type rig struct {
	*testing.T
	backend.Backend
	pool *memory.Pool
}

func onEveryBackend(t *testing.T, body func(r rig)) {
	open := func(t *testing.T, o memory.Options) *memory.Pool {
		o.Disabled = true
		pool, err := memory.NewPool(o)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { pool.Close() })
		return pool
	}
	t.Run("host", func(t *testing.T) { body(rig{t, host.New(3), open(t, memory.Options{})}) })
	for name, sharedBytes := range map[string]int{"GPU": 1 << 20, "GPU_with_64_KiB": 64 << 10} {
		t.Run(name, func(t *testing.T) {
			pool := open(t, memory.Options{Kind: memory.GPU, Device: (*memory.Device)(cudatest.Device(t))})
			b, err := New(pool)
			if err != nil {
				t.Fatal(err)
			}
			defer b.Close()
			b.sharedBytes = min(b.sharedBytes, sharedBytes)
			body(rig{t, b, pool})
		})
	}
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) put(words []uint64) memory.Buffer {
	buffer, err := r.pool.Allocate(8 * int64(len(words)))
	r.must(err)
	r.must(memory.Copy(buffer, memory.Wrap(array(nil, words).bytes)))
	return buffer
}

func (r rig) get(buffer memory.Buffer) []uint64 {
	words := make([]uint64, buffer.Len()/8)
	r.must(memory.Copy(memory.Wrap(array(nil, words).bytes), buffer))
	return words
}

func wordMove(src, dst memory.Buffer) []backend.ColumnMove {
	return []backend.ColumnMove{{Width: 8, Stride: 8, Src: src, Dst: dst}}
}

// partition scatters keys, and checks that each arrived in its bucket.
func (r rig) partition(keys []uint64, buckets int) backend.Side {
	rows := int64(len(keys))
	in := backend.Routed{Words: backend.Words{Rows: rows, Values: r.put(keys)}, Buckets: buckets}
	histograms, err := r.Count(in)
	r.must(err)
	side := backend.Side{
		Words:      backend.Words{Rows: rows, Values: r.put(make([]uint64, rows))},
		Partitions: make([][]backend.Span, buckets),
	}
	job := backend.Scatter{Routed: in, Histogram: histograms[0], Kept: rows, Moves: wordMove(in.Values, side.Values)}
	var start uint32
	for bucket, n := range job.Histogram.Rows {
		if job.Starts = append(job.Starts, start); n > 0 {
			side.Partitions[bucket] = []backend.Span{{Start: start, Rows: n}}
		}
		start += n
	}
	r.must(r.Scatter(job))
	moved := r.get(side.Values)
	for bucket, first := range job.Starts {
		for _, key := range moved[first:][:job.Histogram.Rows[bucket]] {
			if want := backend.Mix(key) >> 32 * uint64(buckets) >> 32; uint64(bucket) != want {
				r.Fatalf("key %d is in bucket %d of %d, want %d", key, bucket, buckets, want)
			}
		}
	}
	if slices.Sort(moved); !slices.Equal(moved, slices.Sorted(slices.Values(keys))) {
		r.Fatalf("%d buckets changed the keys", buckets)
	}
	return side
}

// join holds the keys of a join's pairs against a map's.
func (r rig) join(build, probe []uint64, buckets int) {
	counts := map[uint64]int{}
	for _, key := range build {
		counts[key]++
	}
	var want []uint64
	for _, key := range probe {
		want = append(want, slices.Repeat([]uint64{key}, counts[key])...)
	}
	slices.Sort(want)

	job := backend.Match{
		Build: r.partition(build, buckets), Probe: r.partition(probe, buckets), Exact: true, Capacity: int64(len(want)),
	}
	outputs := []memory.Buffer{r.put(make([]uint64, len(want))), r.put(make([]uint64, len(want)))}
	job.Build.Moves, job.Probe.Moves = wordMove(job.Build.Values, outputs[0]), wordMove(job.Probe.Values, outputs[1])
	pairs, err := r.Match(job)
	r.must(err)
	for _, output := range outputs {
		got := r.get(output)
		if slices.Sort(got); pairs != job.Capacity || !slices.Equal(got, want) {
			r.Fatalf("%d buckets gave %d pairs, want %d with the keys of a map", buckets, pairs, len(want))
		}
	}
}

func randomKeys(seed uint64, n int) []uint64 {
	random, keys := rand.New(rand.NewPCG(seed, 0)), make([]uint64, n)
	for i := range keys {
		keys[i] = random.Uint64N(uint64(n))
	}
	return keys
}

func TestAnyNumberOfPartitionsLosesNoRow(t *testing.T) {
	onEveryBackend(t, func(r rig) {
		counts := []int{1, 127, 128, 129, 256, 257, 1025, backend.MaxBuckets}
		for _, buckets := range cudatest.Size(counts, []int{1, 257}) {
			r.Run(fmt.Sprint(buckets), func(t *testing.T) {
				rig{t, r.Backend, r.pool}.join(randomKeys(1, 20_011), randomKeys(2, 30_007), buckets)
			})
		}
	})
}

func TestAPartitionOfMoreTilesThanABlockReads(t *testing.T) {
	if testing.Short() {
		t.Skip("too large for a sanitizer")
	}
	onEveryBackend(t, func(r rig) {
		if r.pool.Kind() == memory.GPU {
			cudatest.RequireReal(r.T, "it takes millions of rows")
		}
		r.join(randomKeys(3, 2_100_000), randomKeys(4, 2_200_000), 1)
	})
}

func TestBatchesHoldEveryRowOnce(t *testing.T) {
	var job backend.Match
	for partition := range uint32(7) {
		job.Build.Partitions = append(job.Build.Partitions, []backend.Span{{Start: partition * 10_000, Rows: 10_000}})
		job.Probe.Partitions = append(job.Probe.Partitions,
			[]backend.Span{{Start: partition * 3, Rows: 1}, {Start: partition*3 + 1, Rows: 2}})
	}
	var cut tiling
	cut.cut(&job, 25_000)
	var next [2]uint32
	left := cut.spans
	for _, b := range cut.batches {
		bounds := cut.bounds[b.firstBound:][:2*b.partitions+1]
		for i, tile := range bounds[:len(bounds)-1] {
			for ; tile < bounds[i+1]; left = left[1:] {
				s := left[0]
				if int(s.role) != i%2 || s.row != next[i%2] || int(s.firstTile-tile) != b.firstTile ||
					int64(s.entry)+int64(s.rows) > b.entries {
					t.Fatalf("span %+v of batch %+v: want role %d from row %d and tile %d", s, b, i%2, next[i%2], tile)
				}
				next[i%2], tile = next[i%2]+s.rows, tile+(s.rows+indexTile-1)/indexTile
			}
		}
	}
	if len(cut.batches) != 3 || next != [2]uint32{70_000, 21} {
		t.Errorf("%d batches hold %v rows", len(cut.batches), next)
	}
}

// The sample sees one key only, so most buckets get far too little room.
func TestPartitionsThatOverflowTheirRoomAreMadeAgain(t *testing.T) {
	onEveryBackend(t, func(r rig) {
		b, ok := r.Backend.(*Backend)
		if !ok {
			return
		}
		b.TreatAsLarge()
		const rows = 40_000
		keys := randomKeys(5, rows)
		for i := range b.sampleSize(rows) {
			keys[backend.SampleRow(i, b.sampleSize(rows), rows)] = 0
		}
		side := backend.Side{Words: backend.Words{Rows: rows, Values: r.put(keys)}}
		scratch := owned.In(r.pool)
		sides, err := b.PartitionSides([2]backend.Side{side, side}, true, &scratch)
		r.must(err)
		r.must(b.Sync())
		var got []uint64
		moved := r.get(sides[1].Values)
		for _, spans := range sides[1].Partitions {
			if int(spans[0].Start) != len(got) {
				r.Fatalf("a partition starts at row %d: they were not laid out again", spans[0].Start)
			}
			got = append(got, moved[spans[0].Start:][:spans[0].Rows]...)
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(keys))) {
			r.Error("the keys changed")
		}
	})
}
