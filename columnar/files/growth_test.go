package files

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// allocated returns the bytes that work takes from the heap in all.
func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestTheTrueSizeOfAHugeTableIsFoundInLittleMemory(t *testing.T) {
	const want = 100_000 * (8 + 8 + 1<<20)
	for _, name := range []string{"100_gigabytes.parquet", "100_gigabytes.arrow"} {
		var size int64
		if took := allocated(func() { size = open(t, samplePath(name)).Bytes() }); size != want || took > 32<<20 {
			t.Errorf("%s: found %d bytes, want %d, and took %d", name, size, want, took)
		}
		// A share of 10 rows must not cost the page that holds them.
		if took := allocated(func() { must(open(t, samplePath(name)).Read(5000, 10_000)) }); took > 64<<20 {
			t.Errorf("%s: 10 MiB of rows took %d bytes", name, took)
		}
	}
}

// inSmallBatches returns an Arrow file in which batches of 500 rows share a dictionary
// with a value for each row.
func inSmallBatches(rows int, stream bool) string {
	kind := &arrow.DictionaryType{IndexType: int32Type, ValueType: stringType}
	b := array.NewDictionaryBuilder(memory.DefaultAllocator, kind).(*array.BinaryDictionaryBuilder)
	for i := range rows {
		must(0, b.AppendString(fmt.Sprint("value ", i)))
	}
	whole := array.NewRecord(arrow.NewSchema([]arrow.Field{{Name: "k", Type: kind}}, nil),
		[]arrow.Array{b.NewArray()}, -1)
	var batches []arrow.Record
	for from := int64(0); from < int64(rows); from += 500 {
		batches = append(batches, whole.NewSlice(from, from+500))
	}
	return arrowOf(stream, batches...)
}

func TestBatchesReadTheirDictionaryOnce(t *testing.T) {
	for _, stream := range []bool{false, true} {
		content := inSmallBatches(20_000, stream)
		path, before := put(t, t.TempDir(), "t", content), bytesRead(t)
		must(open(t, path).Read(0, 1))
		if read := bytesRead(t) - before; read > 3*int64(len(content)) {
			t.Errorf("read %d bytes of a file of %d", read, len(content))
		}
	}
}

func TestALineOfTooManyCellsIsRefusedByTheLimit(t *testing.T) {
	commas := strings.Repeat(",", 20_000_000) + "\n"
	for _, content := range []string{commas, "k,v\n1,2\n" + commas} {
		path := put(t, t.TempDir(), "t.csv", content)
		if took := allocated(func() { refused(t, readAll(path, "k"), "more than 1,000,000 cells") }); took > 600<<20 {
			t.Errorf("took %d bytes", took)
		}
	}
}

// BenchmarkGrowth reads tables of one size and of a multiple of it. The times should
// differ by about that factor.
func BenchmarkGrowth(b *testing.B) {
	wide := func(columns int) string {
		var names []string
		for i := range columns {
			names = append(names, fmt.Sprint("c", i))
		}
		return strings.Join(names, ",") + "\n" + strings.Repeat(strings.Repeat("1,", columns-1)+"1\n", 100)
	}
	longCell := func(bytes int) string {
		cell := make([]byte, bytes)
		for i := range cell {
			cell[i] = 'a' + byte(rand.IntN(26))
		}
		return gzipped("k,v\n1," + string(cell) + "\n")
	}
	for _, c := range []struct {
		name    string
		sizes   []int
		content func(int) string
	}{
		{"columns", []int{1000, 10_000}, wide},
		{"rows-in-batches", []int{100_000, 400_000}, func(rows int) string { return inSmallBatches(rows, false) }},
		{"cell-bytes", []int{3 << 20, 12 << 20}, longCell},
	} {
		for _, size := range c.sizes {
			b.Run(fmt.Sprint(c.name, "=", size), func(b *testing.B) {
				path := put(b, b.TempDir(), "t", c.content(size))
				for b.Loop() {
					must(0, readAll(path))
				}
			})
		}
	}
}
