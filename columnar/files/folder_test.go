package files

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
)

func keysFile(values string) string { return parquetOf(record("k", int64Type, values)) }

func TestSideFilesAreSkipped(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"_SUCCESS", "_metadata", ".part-0.parquet.crc", "_temporary/0/part-9.parquet"} {
		put(t, dir, name, keysFile("[9]"))
	}
	put(t, dir, "README.md", "# Sales")
	put(t, dir, "part-0.snappy.parquet", keysFile("[1]"))
	put(t, dir, "000001_0", keysFile("[2]"))
	for _, path := range []string{dir, dir + "/", dir + "/*", dir + "/**"} {
		s := open(t, path)
		shows(t, s, "k:int64", "2", "1")
		if notes := s.Notes(); len(notes) != 1 || !strings.Contains(notes[0], "README.md is skipped") {
			t.Errorf("%s: notes %q", path, notes)
		}
	}
}

func TestHiveFoldersBecomeColumns(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "above=1")
	put(t, dir, "year=2023/shop=007/0.parquet", keysFile("[1, 2]"))
	put(t, dir, "year=2024/shop=a%2Fb/0.parquet", keysFile("[3]"))
	put(t, dir, "year=__HIVE_DEFAULT_PARTITION__/shop=7/0.parquet", keysFile("[4]"))
	for _, path := range []string{dir, dir + "/*/*/*.parquet", dir + "/**/*.parquet", dir + "/year=*"} {
		shows(t, open(t, path, "year"), "k:int64|year:int64|shop:utf8", "1|2023|007", "2|2023|007", "3|2024|a/b", "4|(null)|7")
	}
	shows(t, must(Open(dir, Options{Columns: []string{"year"}})), "year:int64", "2023", "2023", "2024", "(null)")
	shows(t, open(t, dir+"/year=2024"), "k:int64|shop:utf8", "3|a/b")

	both := t.TempDir()
	put(t, both, "k=5/0.parquet", keysFile("[5]"))
	shows(t, open(t, both), "k:int64", "5")
}

func TestPartsMayDifferInOrderAndWidth(t *testing.T) {
	dir, category := t.TempDir(), &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: stringType}
	seconds, micros := &arrow.TimestampType{Unit: arrow.Millisecond}, &arrow.TimestampType{Unit: arrow.Microsecond}
	put(t, dir, "0.parquet", parquetOf(record(
		"k", int32Type, "[-1]", "s", category, `["a"]`, "n", arrow.Null, "[null]", "f", int32Type, "[-3]", "t", seconds, `["2024-01-01T00:00:01"]`)))
	put(t, dir, "1.parquet", parquetOf(record(
		"t", micros, "[null]", "f", float64Type, "[0.5]", "n", int32Type, "[2]", "s", arrow.BinaryTypes.LargeString, `["b"]`, "k", int64Type, "[5]")))
	shows(t, open(t, dir), "k:int64|s:large_utf8|n:int32|f:float64|t:timestamp[us]", "-1|a|(null)|-3|2024-01-01 00:00:01Z", "5|b|2|0.5|(null)")

	text := t.TempDir()
	put(t, text, "a.csv", "k,v\n1,7\n")
	put(t, text, "b.csv", "V;K\n007;2,5\n")
	shows(t, open(t, text, "k"), "k:float64|v:utf8", "1|7", "2.5|007")
}

func TestFoldersThatAreNotOneTableAreRefused(t *testing.T) {
	first := parquetOf(record("k", int64Type, "[9007199254740993]", "v", int64Type, "[1]"))
	for _, c := range []struct {
		name, content string
		words         []string
	}{
		{"1.parquet", parquetOf(record("k", stringType, `["1"]`)), []string{"int64 in", "0.parquet", "utf8 in", "1.parquet"}},
		{"1.parquet", keysFile("[2]"), []string{`1.parquet has no column "v"`, "--columns k"}},
		{"1.parquet", parquetOf(record("k", float64Type, "[1]", "v", int64Type, "[1]")), []string{"9007199254740993 does not fit float64"}},
		{"1.parquet", "", []string{"1.parquet", "cut short"}},
		{"1.csv", "k,v\n1,2\n", []string{"holds both", "*.parquet"}},
		{"_delta_log/0.json", "{}", []string{"Delta"}},
	} {
		dir := t.TempDir()
		put(t, dir, "0.parquet", first)
		put(t, dir, c.name, c.content)
		refused(t, readAll(dir, "k"), c.words...)
	}
}

func TestPathsWithNoTableAreRefused(t *testing.T) {
	dir := t.TempDir()
	refused(t, readAll(dir), dir, "no data files")
	refused(t, readAll(dir+"/none.parquet"), "none.parquet: no such file")
	refused(t, readAll(dir+"/*.parquet"), "no file matches")
	refused(t, readAll(dir+"/[x"), "not a valid glob")
	refused(t, readAll(must(dir+"/pipe", syscall.Mkfifo(dir+"/pipe", 0o600))), "pipe")
	refused(t, readAll(must(dir, os.Symlink(".", dir+"/loop"))), "links back")
	shows(t, open(t, put(t, dir, "data[1].parquet", keysFile("[1]"))), "k:int64", "1")
}
