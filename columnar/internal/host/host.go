// Package host is the engine that runs on the CPU. It has two joins. The partitioned one
// (match.go) is a radix join whose one partitioning pass leaves each hash table small enough
// for a core's L2 cache. The unpartitioned one (build.go, probe.go) has one table of the smaller
// side, and prefetches what it will read there. Both work on batches of rows, a column at a time.
//
// A routine in assembly has a twin in Go, which the tests also run.
package host

import (
	"math/bits"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// Backend implements [backend.Backend]. Every call is done when it returns.
type Backend struct {
	// workers is each thread's scratch space, kept so that a merge leaves no
	// large garbage. No contents carry over from one call to the next.
	workers []worker
	// smallText has room for the text of a small column and some slack.
	smallText [4 << 10]byte
	codec     codec
	// starts is the scratch space of Checksums.
	starts []int64
}

type worker struct {
	stage    stage
	combiner combiner
	table    table
	batch    batch
	search   search
	spool    spool
}

// New makes an engine of that many threads, or for 0 as many as GOMAXPROCS.
func New(threads int) *Backend {
	if threads == 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return &Backend{workers: make([]worker, threads)}
}

// partitionRows is the size of partition whose table and payload stay in L2.
const partitionRows = 12 << 10

// Partitions implements [backend.Backend].
func (b *Backend) Partitions(rows int64, ranks int) int {
	return backend.Partitions(rows/partitionRows, ranks, backend.MaxBuckets)
}

// grain is the fewest rows that are worth a thread.
const grain = 16 << 10

// threadsFor is how many threads share a pass over rows.
func (b *Backend) threadsFor(rows int64) int {
	return int(max(1, min(rows/grain, int64(len(b.workers)))))
}

// run calls work on that many threads at once, and then orders each one's non-temporal stores.
func run(threads int, work func(thread int)) {
	var all sync.WaitGroup
	for thread := 1; thread < threads; thread++ {
		all.Go(func() {
			work(thread)
			fence()
		})
	}
	work(0)
	fence()
	all.Wait()
}

// split gives each thread one range of rows, the same for the same count. The
// ranges start at multiples of 64, so no two share a word of a bitmap.
func (b *Backend) split(rows int64, work func(thread, from, to int)) {
	threads := b.threadsFor(rows)
	step := (int(rows)/threads + 64) &^ 63
	run(threads, func(thread int) {
		work(thread, min(thread*step, int(rows)), min((thread+1)*step, int(rows)))
	})
}

// share hands tasks 0 to n-1 to threads as they come free.
func (b *Backend) share(threads, n int, work func(w *worker, task int)) {
	var next atomic.Int64
	run(threads, func(thread int) {
		for task := int(next.Add(1)) - 1; task < n; task = int(next.Add(1)) - 1 {
			work(&b.workers[thread], task)
		}
	})
}

// sized gives n elements with undefined contents, reusing s if it has room.
func sized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, n+n/8)
	}
	return s[:n]
}

// inVectors is how many of n elements a vector routine takes, so many at a time. A loop in Go does the rest.
func inVectors(n, lanes int) int { return (n - n%lanes) * one(vectors) }

func bit(bitmap []byte, row int) byte { return bitmap[row>>3] >> (row & 7) & 1 }

// eachZero visits the rows from from to to whose bit is 0. An empty bitmap has none.
func eachZero(bitmap []byte, from, to int, visit func(row int)) {
	for at := from &^ 7; len(bitmap) > 0 && at < to; at += 8 {
		for zeros := ^bitmap[at/8]; zeros != 0; zeros &= zeros - 1 {
			if row := at + bits.TrailingZeros8(zeros); from <= row && row < to {
				visit(row)
			}
		}
	}
}

// one is 1 for true, without a branch.
func one(is bool) int {
	if is {
		return 1
	}
	return 0
}

// OwnBytes returns the size of the threads' hash tables and buffers, which lie outside
// the pool. They only grow, so it is also their peak.
func (b *Backend) OwnBytes() int64 {
	total := capacityBytes(b.workers) + capacityBytes(b.starts) +
		capacityBytes(b.codec.Layouts) + capacityBytes(b.codec.bases) + capacityBytes(b.codec.ends)
	for i := range b.workers {
		t, s, c := &b.workers[i].table, &b.workers[i].stage, &b.workers[i].combiner
		total += capacityBytes(t.heads) + capacityBytes(t.nodes) + capacityBytes(t.weights) +
			capacityBytes(s.buckets) + capacityBytes(s.order) + capacityBytes(s.runs) +
			capacityBytes(c.lines) + capacityBytes(c.next) + capacityBytes(c.cursors)
	}
	return total
}

func capacityBytes[T any](s []T) int64 { return int64(cap(s)) * int64(reflect.TypeFor[T]().Size()) }

// Fill implements [backend.Backend].
func (b *Backend) Fill(dst memory.Buffer, value byte) error { return memory.Fill(dst, value) }

// Sync implements [backend.Backend].
func (b *Backend) Sync() error { return nil }

// Transfer implements [backend.Backend].
func (b *Backend) Transfer(_ backend.Direction, dst, src []memory.Buffer) error {
	for i := range dst {
		copy(dst[i].Bytes(), src[i].Bytes())
	}
	return nil
}

// Close implements [backend.Backend].
func (b *Backend) Close() error {
	clear(b.workers)
	b.codec, b.starts = codec{}, nil
	return nil
}
