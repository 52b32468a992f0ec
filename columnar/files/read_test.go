package files

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
)

// arrowOf returns an IPC file or stream with a batch for each record.
func arrowOf(stream bool, records ...arrow.Record) string {
	out := must(os.CreateTemp("", "shufflebench-test-"))
	defer os.Remove(out.Name())
	defer out.Close()
	var w interface {
		Write(arrow.Record) error
		Close() error
	} = ipc.NewWriter(out, ipc.WithSchema(records[0].Schema()))
	if !stream {
		w = must(ipc.NewFileWriter(out, ipc.WithSchema(records[0].Schema()), ipc.WithZstd()))
	}
	for _, r := range records {
		must(r, w.Write(r))
	}
	return string(must(os.ReadFile(must(out, w.Close()).Name())))
}

func randomRecord(random *rand.Rand, rows int) arrow.Record {
	var columns []any
	for i, t := range []arrow.DataType{
		int64Type, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Uint16, float64Type,
		arrow.FixedWidthTypes.Boolean, stringType,
		&arrow.Decimal128Type{Precision: 7, Scale: 2}, &arrow.Decimal256Type{Precision: 50},
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: stringType},
	} {
		cells := make([]string, rows)
		for row := range cells {
			switch n := random.IntN(100); {
			case random.IntN(5) == 0:
				cells[row] = "null"
			case t.ID() == arrow.BOOL:
				cells[row] = fmt.Sprint(n%2 == 0)
			case t.ID() == arrow.UINT16:
				cells[row] = fmt.Sprint(600 * n)
			case t.ID() == arrow.STRING || t.ID() == arrow.DICTIONARY:
				cells[row] = `"` + strings.Repeat("ab", n%9) + `"`
			default:
				cells[row] = fmt.Sprint(n - 50)
			}
		}
		columns = append(columns, fmt.Sprint("c", i), t, "["+strings.Join(cells, ",")+"]")
	}
	return record(columns...)
}

func TestSharesAreEvenAndMakeUpTheTable(t *testing.T) {
	for seed := range uint64(30) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		var want []string
		for part := range 1 + random.IntN(3) {
			whole := randomRecord(random, random.IntN(60))
			cut := random.Int64N(whole.NumRows() + 1)
			blocks := []arrow.Record{whole.NewSlice(0, cut), whole.NewSlice(cut, whole.NumRows())}
			content := parquetOf(blocks...)
			if seed%2 == 1 {
				content = arrowOf(part == 1, blocks...)
			}
			put(t, dir, fmt.Sprint(part), content)
			want = append(want, rowsOf(whole)...)
		}
		s := open(t, dir)
		for _, workers := range []int{1, 2, 5, 200} {
			for rank := range workers {
				got := rowsOf(must(s.Read(rank, workers))...)
				share := want[len(want)*rank/workers : len(want)*(rank+1)/workers]
				if !slices.Equal(got, share) {
					t.Fatalf("seed %d, rank %d of %d: got %q, want %q", seed, rank, workers, got, share)
				}
			}
		}
	}
}

// distinct returns a record of one column that does not compress.
func distinct(rows int) arrow.Record {
	b := array.NewInt64Builder(memory.DefaultAllocator)
	for i := range rows {
		b.Append(int64(i) * 0x9e3779b97f4a7c1)
	}
	return array.NewRecord(arrow.NewSchema([]arrow.Field{{Name: "k", Type: int64Type}}, nil),
		[]arrow.Array{b.NewArray()}, -1)
}

func bytesRead(t *testing.T) (n int64) {
	counters, err := os.ReadFile("/proc/self/io")
	if err != nil {
		t.Skip("needs the kernel's I/O accounting: ", err)
	}
	must(fmt.Sscanf(string(counters), "rchar: %d", &n))
	return n
}

func TestAWorkerReadsOnlyItsPagesOfOneRowGroup(t *testing.T) {
	const rows, workers = 2_000_000, 8
	whole := distinct(rows)
	content := parquetOf(whole)
	s := open(t, put(t, t.TempDir(), "one.parquet", content))
	if s.Rows() != rows || s.Bytes() != 8*rows {
		t.Errorf("%d rows, %d bytes", s.Rows(), s.Bytes())
	}
	before := bytesRead(t)
	last := must(s.Read(workers-1, workers))
	if read := bytesRead(t) - before; read > int64(len(content))/4 {
		t.Errorf("the last of %d workers read %d of %d bytes", workers, read, len(content))
	}
	if !array.Equal(last[0].Column(0), array.NewSlice(whole.Column(0), rows-rows/workers, rows)) {
		t.Error("it read the wrong rows")
	}
}

func TestRecordsAreCutToFitANarrowDictionaryIndex(t *testing.T) {
	var cells, want []string
	for i := range 300 {
		cells, want = append(cells, fmt.Sprintf(`"%d"`, i)), append(want, fmt.Sprint(i))
	}
	field := arrow.Field{
		Name: "k", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: stringType},
	}
	var file bytes.Buffer
	must(0, parquetfile.Write(&file, []arrow.Field{field}, nil,
		yielding(record("k", stringType, "["+strings.Join(cells, ",")+"]"))))
	if got := rowsOf(must(open(t, put(t, t.TempDir(), "t", file.String())).Read(0, 1))...); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPyarrowPolarsAndDuckDBReadOurCopiesAsTheirOwnFiles(t *testing.T) {
	if out, err := exec.Command("python3", "-c", "import duckdb, polars, pyarrow").CombinedOutput(); err != nil {
		t.Skipf("needs python3 with duckdb, polars and pyarrow: %v %s", err, out)
	}
	python := func(args ...string) {
		out, err := exec.Command("python3", append([]string{"testdata/interop.py"}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	originals, copies := t.TempDir(), t.TempDir()
	python("write", originals)
	for _, entry := range must(os.ReadDir(originals)) {
		s, dir := open(t, filepath.Join(originals, entry.Name())), filepath.Join(copies, entry.Name())
		out := must(CreateOutput(dir, s))
		for rank := range 3 {
			must(0, WritePart(dir, rank, s.Schema(), yielding(must(s.Read(rank, 3))...)))
		}
		must(0, out.Commit(3))
	}
	python("check", originals, copies)

	checked := must(os.ReadFile(filepath.Join(originals, "none.parquet")))
	checked[2000] ^= 1
	refused(t, readAll(put(t, t.TempDir(), "flipped.parquet", string(checked))), "flipped.parquet", "checksum")
}

func BenchmarkReadParquet(b *testing.B) {
	const groups, rows = 20, 1 << 20
	s := open(b, put(b, b.TempDir(), "t.parquet", parquetOf(slices.Repeat([]arrow.Record{distinct(rows)}, groups)...)))
	b.SetBytes(s.Bytes())
	for b.Loop() {
		must(s.Read(0, 1))
	}
}
