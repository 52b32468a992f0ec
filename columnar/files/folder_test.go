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
		shows(t, open(t, path, "year"), "k:int64|year:int64|shop:utf8", "1|2023|007", "2|2023|007", "3|2024|a/b",
			"4|(null)|7")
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
		"k", int32Type, "[-1]", "s", category, `["a"]`, "n", arrow.Null, "[null]", "f", int32Type, "[-3]",
		"t", seconds, `["2024-01-01T00:00:01"]`)))
	put(t, dir, "1.parquet", parquetOf(record(
		"t", micros, "[null]", "f", float64Type, "[0.5]", "n", int32Type, "[2]",
		"s", arrow.BinaryTypes.LargeString, `["b"]`, "k", int64Type, "[5]")))
	shows(t, open(t, dir), "k:int64|s:large_utf8|n:int32|f:float64|t:timestamp[us]",
		"-1|a|(null)|-3|2024-01-01 00:00:01Z", "5|b|2|0.5|(null)")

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
		{
			"1.parquet", parquetOf(record("k", stringType, `["1"]`)),
			[]string{"int64 in", "0.parquet", "utf8 in", "1.parquet"},
		},
		{"1.parquet", keysFile("[2]"), []string{`1.parquet has no column "v"`, "--columns k"}},
		{
			"1.parquet", parquetOf(record("k", float64Type, "[1]", "v", int64Type, "[1]")),
			[]string{"9007199254740993 does not fit float64"},
		},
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

// partitioned returns a folder with one row, of k = 1, for each value of v.
func partitioned(t *testing.T, values ...string) string {
	dir := t.TempDir()
	for _, value := range values {
		put(t, dir, "v="+value+"/0.parquet", keysFile("[1]"))
	}
	return dir
}

func TestDistinctFoldersNeverBecomeOneValue(t *testing.T) {
	for values, want := range map[string]string{
		"1.1 1.2":                 "float64 1.1 1.2",
		"1.1 1.10":                "utf8 1.1 1.10",
		"1 1.0":                   "utf8 1 1.0",
		"1,000.5 1000.5":          "utf8 1,000.5 1000.5",
		"TRUE true":               "utf8 TRUE true",
		"2024-01-02 2024-1-2":     "utf8 2024-01-02 2024-1-2",
		"1 NULL":                  "int64 1 (null)",
		"1 NA " + hiveNull:        "utf8 1 NA (null)",
		"NULL " + hiveNull + " a": "utf8 NULL (null) a",
	} {
		s := must(Open(partitioned(t, strings.Fields(values)...), Options{Columns: []string{"v"}}))
		if got := strings.ReplaceAll(show(t, s), "\n", " "); got != "v:"+want {
			t.Errorf("%s reads as %s, want %s", values, got, want)
		}
	}
}

func TestZeroPaddedFoldersMeetIntegers(t *testing.T) {
	file := func(content string) string { return put(t, t.TempDir(), "t", content) }
	integers := file(parquetOf(record("v", int32Type, "[1]")))
	pair := func(left, right string) (*Source, error) {
		s, _, err := OpenPair(Pair{
			Left: left, Right: right, LeftOn: []string{"v"}, RightOn: []string{"v"}, Columns: []string{},
		})
		return s, err
	}
	for _, other := range []string{integers, file("v\n1\n11\n"), partitioned(t, "1")} {
		shows(t, must(pair(partitioned(t, "01", "11", hiveNull), other)), "v:int64", "1", "11", "(null)")
	}
	shows(t, must(pair(file("v\n01\n11\n"), integers)), "v:int64", "1", "11")
	shows(t, must(pair(partitioned(t, "01", "11"), file("v\n01\n"))), "v:utf8", "01", "11")
	shows(t, must(pair(partitioned(t, "01", "1"), file("v\n1\n"))), "v:utf8", "01", "1")
	shows(t, must(pair(partitioned(t, "1.1", "1.10"), file("v\n1.1\n"))), "v:utf8", "1.1", "1.10")
	_, err := pair(partitioned(t, "01", "1"), integers)
	refused(t, err, `"01" and "1"`)
	_, err = pair(partitioned(t, "0.100000001", "0.100000002"),
		file(parquetOf(record("v", arrow.PrimitiveTypes.Float32, "[1]"))))
	refused(t, err, "one value as float32")
}

func TestAPartWithoutValuesHasNoSayInAType(t *testing.T) {
	for _, write := range []func(...arrow.Record) string{
		parquetOf, func(r ...arrow.Record) string { return arrowOf(false, r...) },
	} {
		nulls, text := write(record("v", float64Type, "[null, null]")), write(record("v", stringType, `[null, "x"]`))
		shows(t, open(t, folderOf(t, nulls, text)), "v:utf8", "(null)", "(null)", "(null)", "x")
		shows(t, open(t, folderOf(t, write(record("v", int64Type, "[9007199254740993]")), nulls)), "v:int64",
			"9007199254740993", "(null)", "(null)")
		shows(t, open(t, folderOf(t, write(record("other", int64Type, "[]")), text)), "v:utf8", "(null)", "x")
		refused(t, readAll(folderOf(t, write(record("v", float64Type, "[null, 1]")), text)), "float64 in", "utf8 in")
	}
}

func TestTablesThatKeepDeletedRowsAreRefused(t *testing.T) {
	for mark, format := range map[string]string{
		"metadata/v1.metadata.json": "Iceberg", "metadata/00001-ab.gz.metadata.json": "Iceberg",
		"_delta_log/0.json": "Delta", ".hoodie/hoodie.properties": "Hudi", "snapshot/snapshot-1": "Paimon",
	} {
		parent := t.TempDir()
		dir := parent + "/table"
		put(t, dir, mark, "{}")
		put(t, dir, "data/day=1/0.parquet", keysFile("[1]"))
		for _, path := range []string{parent, dir, dir + "/data", dir + "/data/day=1/", dir + "/d*"} {
			refused(t, readAll(path), format, "deleted rows")
		}
		mentions(t, strings.Join(open(t, dir+"/**/*.parquet").Notes(), "\n"), "keeps deleted rows")
	}
}

func TestGlobsTakeEachFileOnce(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, "{a}/1.parquet", keysFile("[1]"))
	put(t, dir, "b\xff/c/2.parquet", keysFile("[2]"))
	put(t, dir, "_tmp/3.parquet", keysFile("[3]"))
	must(0, os.Symlink("{a}", dir+"/latest"))
	for pattern, want := range map[string]string{
		"**/*.parquet": "2 1", "*/*.parquet": "1 1", "l*/**/*.parquet": "1", "*{a}/*": "1", "_*/*": "3",
		"b*/c/[0-9].parquet": "2", "b*/**": "2",
	} {
		if got := strings.ReplaceAll(show(t, open(t, dir+"/"+pattern)), "\n", " "); got != "k:int64 "+want {
			t.Errorf("%s gives %s, want %s", pattern, got, want)
		}
	}
}
