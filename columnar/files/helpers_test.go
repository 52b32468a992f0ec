package files

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
)

var (
	int32Type   = arrow.PrimitiveTypes.Int32
	int64Type   = arrow.PrimitiveTypes.Int64
	float64Type = arrow.PrimitiveTypes.Float64
	stringType  = arrow.BinaryTypes.String
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// put writes a file below dir and returns its path.
func put(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// folderOf returns a new folder with a file for each content, in that order.
func folderOf(t testing.TB, contents ...string) string {
	dir := t.TempDir()
	for i, content := range contents {
		put(t, dir, fmt.Sprintf("part-%03d", i), content)
	}
	return dir
}

// record makes a record from each column's name, type and values as JSON.
func record(columns ...any) arrow.Record {
	var fields []arrow.Field
	var arrays []arrow.Array
	for ; len(columns) > 0; columns = columns[3:] {
		field := arrow.Field{Name: columns[0].(string), Type: columns[1].(arrow.DataType), Nullable: true}
		values, _, err := array.FromJSON(memory.DefaultAllocator, field.Type, strings.NewReader(columns[2].(string)),
			array.WithUseNumber())
		fields, arrays = append(fields, field), append(arrays, must(values, err))
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), arrays, -1)
}

func yielding(records ...arrow.Record) iter.Seq2[arrow.Record, error] {
	return func(yield func(arrow.Record, error) bool) {
		for _, r := range records {
			if r.Retain(); !yield(r, nil) {
				return
			}
		}
	}
}

// parquetOf returns a Parquet file with a row group for each record.
func parquetOf(records ...arrow.Record) string {
	var file strings.Builder
	return must(&file, parquetfile.Write(&file, records[0].Schema().Fields(), nil, yielding(records...))).String()
}

func rowsOf(records ...arrow.Record) (rows []string) {
	for _, r := range records {
		for i := range int(r.NumRows()) {
			var cells []string
			for _, column := range r.Columns() {
				cells = append(cells, column.ValueStr(i))
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	}
	return rows
}

// show returns a table's names and types, and its rows as three workers read them.
func show(t testing.TB, s *Source) string {
	t.Helper()
	var header []string
	for _, field := range s.Schema().Fields() {
		header = append(header, fmt.Sprintf("%s:%s", field.Name, field.Type))
	}
	lines := []string{strings.Join(header, "|")}
	for rank := range 3 {
		records, err := readBothWays(s, rank, 3)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, rowsOf(records...)...)
	}
	return strings.Join(lines, "\n")
}

func open(t testing.TB, path string, keys ...string) *Source {
	t.Helper()
	s, err := Open(path, Options{Keys: keys})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func shows(t *testing.T, s *Source, lines ...string) {
	t.Helper()
	if got, want := show(t, s), strings.Join(lines, "\n"); got != want {
		t.Errorf("%s reads as\n%s\nwant\n%s", s.path, got, want)
	}
}

// refused requires an error of one line that has all the words.
func refused(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", words)
	}
	if strings.Contains(err.Error(), "\n") {
		t.Errorf("the error has several lines: %v", err)
	}
	mentions(t, err.Error(), words...)
}

func mentions(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from %q", word, text)
		}
	}
}

// readAll opens and reads a table for the error alone.
func readAll(path string, keys ...string) error {
	s, err := Open(path, Options{Keys: keys})
	if err != nil {
		return err
	}
	_, err = readBothWays(s, 0, 1)
	return err
}
