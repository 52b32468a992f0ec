package host

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

func words(n int) (memory.Buffer, []uint64) {
	b := memory.Wrap(make([]byte, 8*n))
	return b, memory.View[uint64](b)
}

func TestHashAgreesWithMix(t *testing.T) { eachProcessor(t, hashAgreesWithMix) }

func hashAgreesWithMix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for length := range 40 {
		in, got := make([]uint64, length), make([]uint32, length)
		for i := range in {
			in[i] = random.Uint64() >> random.IntN(64)
		}
		seed, n := random.Uint64(), uint64(random.Uint32()>>random.IntN(32))
		hash(got, in, seed, n)
		for i, word := range in {
			if want := uint32(backend.Mix(word+seed) >> 32 * n >> 32); got[i] != want {
				t.Fatalf("word %d of %d, %#x, below %d: got %d, want %d", i, length, word, n, got[i], want)
			}
		}
	}
}

// The destinations start anywhere in a cache line, and the words around them
// must stay as they were.
func TestScatterIsAStableSortByBucket(t *testing.T) {
	eachProcessor(t, func(t *testing.T) {
		for seed := range uint64(60) {
			random := rand.New(rand.NewPCG(seed, 2))
			rows, distinct := 1+random.IntN(1<<random.IntN(18)), 1+random.Uint64N(1<<random.IntN(30))
			job := backend.Scatter{Routed: backend.Routed{Buckets: 1 + random.IntN(1<<random.IntN(12)), Seed: seed}}
			var keys []uint64
			job.Values, keys = words(rows)
			job.Rows = int64(rows)
			byBucket := make([][]uint64, job.Buckets)
			for row := range keys {
				keys[row] = random.Uint64N(distinct)
				bucket := hashOne(keys[row], seed, uint64(job.Buckets))
				byBucket[bucket] = append(byBucket[bucket], uint64(row))
			}
			var order []uint64
			for _, bucket := range byBucket {
				job.Starts, order = append(job.Starts, uint32(len(order))), append(order, bucket...)
			}
			kept := int(job.Starts[random.IntN(job.Buckets)])
			job.Kept = int64(kept)

			var got, want [][]uint64
			for move := range uint64(1 + random.IntN(5)) {
				src, values := words(rows)
				dst, all := words(rows + 3*lineRows)
				first, beyond := 1+random.IntN(2), kept+lineRows+3*random.IntN(2)
				expected := make([]uint64, len(all))
				for position, row := range order {
					values[row] = (row+1)<<8 | move
					if position < kept {
						expected[first+position] = values[row]
					} else {
						expected[beyond+position-kept] = values[row]
					}
				}
				job.Moves = append(job.Moves, backend.ColumnMove{
					Width: 8, Stride: 8, Src: src,
					Dst:    dst.Slice(8*int64(first), 8*int64(kept)),
					Beyond: dst.Slice(8*int64(beyond), 8*int64(rows-kept)),
				})
				got, want = append(got, all), append(want, expected)
			}
			b := New(1 + random.IntN(4))
			histograms, _ := b.Count(job.Routed)
			job.Histogram = histograms[0]
			if err := b.Scatter(job); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
				t.Fatalf("seed %d: %d rows into %d buckets came out wrong (error %v)", seed, rows, job.Buckets, err)
			}
		}
	})
}

// Past 1<<16 rows a table's node numbers take the bits of some tags.
func TestLargePartitionsLoseNoMatch(t *testing.T) {
	eachProcessor(t, func(t *testing.T) {
		for _, rows := range []int{1<<16 - 1, 1 << 16, 300_000} {
			buffer, keys := words(rows)
			for i := range keys {
				keys[i] = uint64(i / 2)
			}
			s := backend.Side{Words: backend.Words{Values: buffer, Rows: int64(rows)}}
			s.Partitions = [][]backend.Span{{{Rows: uint32(rows)}}}
			want := int64(rows/2*4 + rows%2)
			for _, capacity := range []int64{0, want} {
				got, err := New(1).Match(backend.Match{Build: s, Probe: s, Exact: true, Capacity: capacity})
				if got != want || err != nil {
					t.Errorf("%d rows, room for %d: got %d pairs and error %v, want %d", rows, capacity, got, err, want)
				}
			}
		}
	})
}
