package columnar

import (
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/internal/gpu"
	"github.com/shufflebench/shufflebench/columnar/internal/host"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
	"github.com/shufflebench/shufflebench/internal/sealed"
)

// An Engine partitions and joins tables where its pool's memory is: with kernels on a
// GPU, or with threads on the host. Package shuffle drives it. It serves one goroutine
// at a time.
type Engine struct {
	sealedSteps
	pool    *memory.Pool
	backend backend.Backend
	forced  *packed.Method // nil but in tests
}

// NewEngine makes an engine whose results and scratch space come from pool.
// On the host it uses that many threads, or for 0 as many as GOMAXPROCS.
func NewEngine(pool *memory.Pool, threads int) (*Engine, error) {
	if threads < 0 {
		return nil, fmt.Errorf("an engine cannot have %d threads: give 1 or more, or 0 for all", threads)
	}
	e := &Engine{pool: pool}
	e.sealedSteps = sealed.New(steps{e})
	if !onDevice(pool) {
		e.backend = host.New(threads)
		return e, nil
	}
	var err error
	if e.backend, err = gpu.New(pool); err != nil {
		return nil, err
	}
	return e, nil
}

// OwnBytes returns the most memory that the engine has held outside its pool: on the
// host, its hash tables and its threads' buffers. On a GPU it is zero.
func (e *Engine) OwnBytes() int64 {
	if threads, ok := e.backend.(*host.Backend); ok {
		return threads.OwnBytes()
	}
	return 0
}

// Close frees what the engine holds. The pool stays open.
func (e *Engine) Close() error { return e.backend.Close() }

func onDevice(pool *memory.Pool) bool {
	return pool.Kind() == memory.GPU || pool.Kind() == memory.Managed
}

// accept refuses an input that the engine cannot read.
func (e *Engine) accept(table *Table) error {
	if table.Rows > backend.MaxRows {
		return fmt.Errorf("it has %d rows on one rank, and the limit is %d: use more workers",
			table.Rows, int64(backend.MaxRows))
	}
	for _, buffer := range table.Buffers() {
		if onDevice(e.pool) && buffer.Kind() == memory.Host || !onDevice(e.pool) && buffer.OnDevice() {
			return fmt.Errorf("it is in %s memory and the engine works in %s memory: copy it with FromRecords",
				buffer.Kind(), e.pool.Kind())
		}
	}
	return table.validate()
}

// ownWords gives the words of a plain 64-bit integer column, which is its own. Those of
// other keys have no values.
func ownWords(keys backend.Keys) backend.Words {
	words, first := backend.Words{Rows: keys.Rows}, keys.Columns[0]
	plain := keys.Narrow && first.Width == 8 && first.Class <= backend.Unsigned
	if plain && keys.Rows > 0 && (!keys.HasNulls() || !keys.NullsEqual) {
		words.Values, words.Valid = first.Values.Slice(0, keys.Rows*8), first.Validity
	}
	return words
}

// words gives a 64-bit word for each row's key. Unless the key is its own, that takes a
// pass, into buffers of scratch's.
func (e *Engine) words(keys backend.Keys, scratch *Table) (words backend.Words, err error) {
	if words = ownWords(keys); keys.Rows == 0 || words.Values.Len() > 0 {
		return words, nil
	}
	if words.Values, err = scratch.Allocate(keys.Rows * 8); err != nil {
		return words, err
	}
	if keys.HasNulls() && !keys.NullsEqual {
		if words.Valid, err = scratch.Allocate(bitmapBytes(keys.Rows)); err != nil {
			return words, err
		}
	}
	return words, e.backend.Words(keys, words)
}
