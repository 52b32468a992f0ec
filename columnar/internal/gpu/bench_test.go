package gpu

import (
	"math/rand/v2"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/internal/host"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/owned"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// A bench is one case on one engine. The host's has as many threads as -cpu says.
type bench struct {
	*testing.B
	pool *memory.Pool
	// shrink divides the sizes, which are a GPU's.
	shrink int
}

func benchEveryBackend(b *testing.B, name string, body func(bench)) {
	open := func(b *testing.B, o memory.Options, shrink int) bench {
		pool, err := memory.NewPool(o)
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { pool.Close() })
		return bench{B: b, pool: pool, shrink: shrink}
	}
	b.Run("host/"+name, func(b *testing.B) { body(open(b, memory.Options{}, 5)) })
	b.Run("GPU/"+name, func(b *testing.B) {
		device := (*memory.Device)(cudatest.Device(b))
		body(open(b, memory.Options{Kind: memory.GPU, Device: device}, cudatest.Size(1, 1000)))
	})
}

func (b bench) must(err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}

func (b bench) put(bytes []byte) memory.Buffer {
	buffer, err := b.pool.Allocate(int64(len(bytes)))
	b.must(err)
	b.must(memory.Copy(buffer, memory.Wrap(bytes)))
	return buffer
}

func (b bench) engine() backend.Backend {
	if b.pool.Kind() != memory.GPU {
		return host.New(0)
	}
	engine, err := New(b.pool)
	b.must(err)
	b.Cleanup(func() { engine.Close() })
	return engine
}

// time measures a step and the wait for it, after one that loads its kernels.
func (b bench) time(name string, values, width int, step func(backend.Backend) error) {
	b.Run(name, func(inner *testing.B) {
		b := bench{B: inner, pool: b.pool}
		engine := b.engine()
		b.must(step(engine))
		b.must(engine.Sync())
		b.SetBytes(int64(values * width))
		b.ReportAllocs()
		for b.Loop() {
			b.must(step(engine))
			b.must(engine.Sync())
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*values), "ns/value")
	})
}

// BenchmarkCodec counts the runs' bytes, but for checksums the frames'.
func BenchmarkCodec(b *testing.B) {
	for _, c := range []struct {
		name                      string
		runs, values, width, bits int
	}{
		{"int64_of_27_bits", 2, 25e6, 8, 27},
		{"int64_of_45_bits", 2, 25e6, 8, 45},
		{"noise", 2, 25e6, 8, 64},
		{"lengths", 2, 25e6, 4, 5},
		{"flags", 2, 25e6, 1, 1},
		{"decimals", 2, 10e6, 16, 20},
		{"short_runs", 100_000, 10, 8, 12},
	} {
		benchEveryBackend(b, c.name, func(b bench) {
			values := c.runs * c.values / b.shrink
			column := b.put(newSample(c.width, values, spread(rand.New(rand.NewPCG(1, 0)), c.width, c.bits)).values)
			var runs []packed.Run
			for at, each := 0, min(c.values, values/2); at < values; at += each {
				some := column.Slice(int64(at*c.width), int64(each*c.width))
				runs = append(runs, packed.Run{Values: some, Width: int64(c.width)})
			}
			var frames []memory.Buffer
			owner := owned.In(b.pool)
			compress := func(engine backend.Backend) (err error) {
				owner.Release()
				frames, err = engine.Compress(runs, stamp, &owner)
				return err
			}
			b.time("compress", values, c.width, compress)
			if b.must(compress(b.engine())); frames[0].Len() == 0 {
				return
			}
			b.time("decompress", values, c.width, func(engine backend.Backend) error {
				_, err := engine.Decompress(runs, frames)
				return err
			})
			b.time("checksums", len(frames)*int(frames[0].Len()/8), 8, func(engine backend.Backend) error {
				_, err := engine.Checksums(frames)
				return err
			})
		})
	}
}

// BenchmarkBloom counts the keys' bytes.
func BenchmarkBloom(b *testing.B) {
	for _, c := range []struct {
		name                          string
		inserted, tested, bytes, hots int // hots of every 10 keys are the same
	}{
		{"50M_keys", 50e6, 50e6, 80e6, 0},
		{"5M_keys", 5e6, 50e6, 15e6, 0},
		{"hot_key", 50e6, 50e6, 80e6, 5},
	} {
		benchEveryBackend(b, c.name, func(b bench) {
			inserted, tested, size := c.inserted/b.shrink, c.tested/b.shrink, c.bytes/b.shrink
			keys := randomKeys(1, tested)
			for i, key := range keys {
				if int(key%10) < c.hots {
					keys[i] = 1
				}
			}
			values, flags := b.put(array(nil, keys).bytes), b.put(make([]byte, tested))
			filter := packed.Bloom{Bits: b.put(make([]byte, size)), Hashes: 5}
			b.time("clear_and_insert", inserted, 8, func(engine backend.Backend) error {
				if err := engine.Fill(filter.Bits, 0); err != nil {
					return err
				}
				return engine.Insert(filter, backend.Words{Rows: int64(inserted), Values: values})
			})
			b.time("test", tested, 8, func(engine backend.Backend) error {
				return engine.Test(filter, backend.Words{Rows: int64(tested), Values: values}, flags)
			})
			others := b.put(make([]byte, 3*size))
			b.time("or", 3*size/8, 8, func(engine backend.Backend) error { return engine.Or(filter.Bits, others) })
		})
	}
}
