package files

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	arrowmemory "github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

var recordsPool = must(memory.NewPool(memory.Options{}))

// valueAt returns the bytes of a row, or nil for a null.
func valueAt(c columnar.Column, row int) []byte {
	switch width := must(columnar.Width(c.Field.Type)); {
	case c.Validity.Len() > 0 && !bitutil.BitIsSet(c.Validity.Bytes(), row):
		return nil
	case width == columnar.Bit:
		return []byte{c.Values.Bytes()[row/8] >> (row % 8) & 1}
	case width == columnar.Variable:
		offsets := memory.View[int64](c.Offsets)
		return append([]byte{1}, c.Values.Bytes()[offsets[row]:offsets[row+1]]...)
	default:
		return c.Values.Bytes()[row*width:][:width]
	}
}

// readBothWays returns what Read does. It panics unless the share's table has the same
// rows, or is refused as well.
func readBothWays(s *Source, rank, workers int) ([]arrow.Record, error) {
	records, err := s.Read(rank, workers)
	share := s.share(rank, workers, 3)
	if share.Bytes() > 16<<20 {
		return records, err
	}
	var m parallel.Memory
	defer func() { must(0, m.Free()) }()
	got, tableErr := share.Table(&m)
	if fmt.Sprint(err) != fmt.Sprint(tableErr) {
		panic(fmt.Sprintf("%s: as records: %v; as a table: %v", s.path, err, tableErr))
	}
	if err != nil {
		return nil, err
	}
	want := must(columnar.FromRecords(recordsPool, s.Schema(), records...))
	defer want.Release()
	if got.Rows != want.Rows || got.Bytes() != want.Bytes() || !got.Schema().Equal(want.Schema()) {
		panic(fmt.Sprintf("%s: the table has %d rows and %d bytes, and the records %d and %d, or other fields",
			s.path, got.Rows, got.Bytes(), want.Rows, want.Bytes()))
	}
	for i := range want.Columns {
		for row := range int(want.Rows) {
			if g, w := valueAt(got.Columns[i], row), valueAt(want.Columns[i], row); !bytes.Equal(g, w) {
				panic(fmt.Sprintf("%s: row %d of column %d is %x in the table and %x in the records",
					s.path, row, i, g, w))
			}
		}
	}
	return records, nil
}

func TestEverySampleGivesTheSameRowsAsATable(t *testing.T) {
	compared := 0
	for _, pattern := range []string{
		"samples/*", "cases/*/[lr]*", "../../../../shared/data/parquet-testing/*.parquet",
	} {
		for _, path := range must(filepath.Glob(filepath.Join("testdata", pattern))) {
			s, err := Open(path, Options{})
			if err != nil || s.Bytes() > 16<<20 {
				continue
			}
			for rank := range 2 {
				if _, err := readBothWays(s, rank, 2); err == nil {
					compared++
				}
			}
		}
	}
	if compared < 60 {
		t.Errorf("compared only %d shares", compared)
	}
}

// manyBatches returns rows that fill several batches, by their count and by their bytes.
func manyBatches(rows int) arrow.Record {
	b := array.NewRecordBuilder(arrowmemory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "b", Type: arrow.FixedWidthTypes.Boolean, Nullable: true},
		{Name: "few", Type: stringType, Nullable: true},
		{Name: "many", Type: stringType, Nullable: true},
	}, nil))
	for i := range rows {
		if i%5003 == 5002 {
			for _, field := range b.Fields() {
				field.AppendNull()
			}
			continue
		}
		b.Field(0).(*array.Int64Builder).Append(int64(i % 1000))
		b.Field(1).(*array.BooleanBuilder).Append(i%3 == 0)
		b.Field(2).(*array.StringBuilder).Append(strings.Repeat("x", i%200))
		b.Field(3).(*array.StringBuilder).Append(fmt.Sprint(i, strings.Repeat("y", i%300)))
	}
	return b.NewRecord()
}

func TestPiecesOfManyBatchesMeetInsideAWordOfBits(t *testing.T) {
	long, short := manyBatches(20_011), manyBatches(37)
	s := open(t, folderOf(t, parquetOf(long), parquetOf(short), parquetOf(short), parquetOf(long)))
	var records []arrow.Record
	for rank := range 3 {
		records = append(records, must(readBothWays(s, rank, 3))...)
	}
	got, want := cellsOf(records), cellsOf([]arrow.Record{long, short, short, long})
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Error("the rows differ from those that were written")
	}
}

func TestAFileThatChangesAfterItWasMeasuredIsRefused(t *testing.T) {
	of := func(values string) string { return arrowOf(false, record("s", stringType, values)) }
	for _, values := range []string{`["a", "b"]`, `["abc", "def"]`} {
		path := put(t, t.TempDir(), "t", of(`["ab", "cd"]`))
		share := open(t, path).share(0, 1, 1)
		must(0, os.WriteFile(path, []byte(of(values)), 0o666))
		_, err := share.Table(new(parallel.Memory))
		refused(t, err, path, "changed while it was read")
	}
}
