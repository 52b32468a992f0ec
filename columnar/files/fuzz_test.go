package files

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// check requires that a table is refused in one line with its name, or else that it has
// the rows it claims, and the same ones however many workers share them.
func check(t *testing.T, path string, d Dialect) {
	s, err := Open(path, Options{Dialect: d})
	if err != nil {
		refused(t, err, path)
		return
	}
	if s.Rows() > 100_000 || s.Bytes() > 16<<20 {
		return // merge-bench would first ask whether it fits
	}
	whole, err := readBothWays(s, 0, 1)
	if err != nil {
		refused(t, err, path)
		return
	}
	var shares []string
	for rank := range 3 {
		records, err := s.Read(rank, 3)
		if err != nil {
			t.Fatalf("only a share fails: %v", err)
		}
		shares = append(shares, cellsOf(records)...)
	}
	if rows := cellsOf(whole); int64(len(rows)) != s.Rows() || !slices.Equal(rows, shares) {
		t.Errorf("%d rows claimed, %d read at once, and %d in shares, or they differ", s.Rows(), len(rows), len(shares))
	}
}

// cellsOf is rowsOf for any bytes: Arrow panics on printing some, such as an unknown zone.
func cellsOf(records []arrow.Record) (rows []string) {
	for _, r := range records {
		cells := make([]string, r.NumRows())
		for _, column := range r.Columns() {
			v := must(vector.FromArray(column))
			for row := range cells {
				if cells[row] += "|"; !v.IsNull(row) {
					cells[row] += "=" + string(v.At(row))
				}
			}
		}
		rows = append(rows, cells...)
	}
	return rows
}

func fuzzFormat(f *testing.F, name string, seeds ...string) {
	for _, pattern := range seeds {
		for _, path := range must(filepath.Glob(filepath.Join("testdata", pattern))) {
			f.Add(must(os.ReadFile(path)))
		}
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) { check(t, put(t, dir, name, string(content)), Dialect{}) })
}

func FuzzParquet(f *testing.F) {
	fuzzFormat(f, "t.parquet", "samples/[ir]*.parquet", "cases/*/l.parquet")
}

func FuzzArrow(f *testing.F) {
	fuzzFormat(f, "t.arrow", "samples/*.bin", "samples/[in]*.arrow", "cases/*/l.arrow")
}

func FuzzCSV(f *testing.F) {
	for _, content := range []string{
		cleanCSV, gzipped(cleanCSV), "sep=^\r\n\"a\\\"\"^=\"07\"\r1.234,5^NA", "\xff\xfek\x00\n\x001\x00",
	} {
		f.Add([]byte(content), uint8(0))
		f.Add([]byte(content), uint8(0xff))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte, flags uint8) {
		check(t, put(t, dir, "t.csv", string(content)), Dialect{
			NoHeader:   flags&1 != 0,
			NullValues: [][]string{nil, {"1"}}[flags>>1&1],
			Encoding:   []string{"", "utf-16be", "gbk", "cp1251"}[flags>>2&3],
			Quoting:    []string{"", "double", "none", "backslash"}[flags>>4&3],
		})
	})
}
