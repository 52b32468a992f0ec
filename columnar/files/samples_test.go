package files

import (
	"encoding/base64"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/endian"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/shufflebench/shufflebench/columnar/files/internal/arrowfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
)

// sample returns the content of a file that testdata/make_samples.py wrote.
func sample(name string) string { return string(must(os.ReadFile(samplePath(name)))) }

func samplePath(name string) string { return filepath.Join("testdata", "samples", name) }

// rules repeats those of make_samples.py.
var rules = map[string]func(i int) any{
	"int32":   func(i int) any { return i*i*7919%100003 - 50000 },
	"int64":   func(i int) any { return []int{math.MinInt64, math.MaxInt64, i}[i%3] },
	"double":  func(i int) any { return float64(i) / 4 },
	"bool":    func(i int) any { return i%5 < 2 },
	"text":    func(i int) any { return fmt.Sprint("shared prefix ", i/10, strings.Repeat("x", i%4)) },
	"decimal": func(i int) any { return i - 150 },
}

func TestEveryEncodingGivesTheValuesOfItsRule(t *testing.T) {
	paths := must(filepath.Glob(samplePath("rule_*")))
	if len(paths) != 12 {
		t.Fatalf("found only %q", paths)
	}
	for _, path := range paths {
		s := open(t, path)
		for _, workers := range []int{1, 7} {
			row := 0
			for rank := range workers {
				var bytes float64
				for _, line := range rowsOf(must(s.Read(rank, workers))...) {
					for i, got := range strings.Split(line, "|") {
						name := s.Schema().Field(i).Name
						want := fmt.Sprint(rules[name](row))
						bytes += map[string]float64{
							"int32": 4, "int64": 8, "double": 8, "bool": 0.125, "text": 8, "decimal": 16,
						}[name]
						if row%7 == 3 {
							want = "(null)"
						} else if name == "text" {
							bytes += float64(len(want))
						}
						if got != want {
							t.Fatalf("%s, %d workers: row %d of %s is %s, want %s", path, workers, row, name, got, want)
						}
					}
					row++
				}
				if got := s.ShareBytes(rank, workers); math.Abs(float64(got)-bytes) >= 1 {
					t.Errorf("%s: rank %d of %d measures %d bytes, and read %v", path, rank, workers, got, bytes)
				}
			}
			if row != 300 {
				t.Errorf("%s has %d rows", path, row)
			}
		}
	}
}

// ticks returns a table's first column of timestamps as its type and its integers.
func ticks(s *Source) string {
	text := s.Schema().Field(0).Type.String()
	for _, r := range must(s.Read(0, 1)) {
		text += " " + array.NewInt64Data(r.Column(0).Data()).String()
	}
	return text
}

const farTicks = "[-62135596800000000 -1 (null) 253402300799999999]"

func TestInt96IsReadOverItsWholeRange(t *testing.T) {
	utc := parquetOf(record("k", &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
		"[253402300799999999]"))
	for want, parts := range map[string][]string{
		"timestamp[ns] [-1000]": {sample("int96_near.parquet")},
		"timestamp[ns] [-1000] [-1 1000000000000000001]": {
			sample("int96_near.parquet"), sample("int96_nanoseconds.parquet"),
		},
		"timestamp[us] [-1] " + farTicks: {
			sample("int96_near.parquet"), sample("int96_far.parquet"),
		},
		"timestamp[us, tz=Asia/Tokyo] " + farTicks: {sample("int96_far_zoned.parquet")},
		"timestamp[us, tz=Asia/Tokyo] [-1] " + farTicks: {
			sample("int96_near.parquet"), sample("int96_far_zoned.parquet"),
		},
		"timestamp[us, tz=UTC] [-1] [253402300799999999]":        {sample("int96_near.parquet"), utc},
		"timestamp[us, tz=UTC] [253402300799999999] " + farTicks: {utc, sample("int96_far.parquet")},
	} {
		if got := ticks(open(t, folderOf(t, parts...))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	refused(t, readAll(folderOf(t, sample("int96_nanoseconds.parquet"), sample("int96_far.parquet"))), `"k"`,
		"no unit holds both")

	for _, zoned := range []string{utc, sample("int96_far_zoned.parquet"), "k\n9999-12-31T00:00:00Z\n"} {
		left, _, err := OpenPair(pairOf(t, sample("int96_near.parquet"), zoned))
		if got := ticks(must(left, err)); got != "timestamp[us, tz=UTC] [-1]" {
			t.Errorf("against a zoned key: %s", got)
		}
		mentions(t, strings.Join(left.Notes(), "\n"), "read as UTC")
	}
}

func TestIntegersOf128BitsAreExactDecimals(t *testing.T) {
	for _, name := range []string{"int128.parquet", "int128.arrow"} {
		s := open(t, samplePath(name))
		r := must(s.Read(0, 1))[0]
		large, unsigned := r.Column(1).(*array.Decimal256), r.Column(2).(*array.Decimal256)
		got := fmt.Sprint(r.Column(0).DataType(), " ", r.Column(0).ValueStr(1), " ", large.Value(0).BigInt(), " ",
			large.Value(1).BigInt(), " ",
			unsigned.Value(0).BigInt(), " ", unsigned.IsNull(2), " ", r.Column(3).ValueStr(0))
		want := "decimal(38, 0) -2 -170141183460469231731687303715884105728 170141183460469231731687303715884105727 " +
			"340282366920938463463374607431768211455 true 1ms"
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestEveryNestedLayoutIsSteppedOver(t *testing.T) {
	path := samplePath("nested.arrow")
	shows(t, must(Open(path, Options{Columns: []string{"k"}})), "k:large_utf8", "another long string, not inline",
		"short")
	refused(t, readAll(path, "k"), `"list" is nested`, "--columns nothing")
}

// withNewerKind changes the one Arrow type of a kind, in each schema of a file, to a kind
// that does not exist. It finds the place by comparing with the same file for a twin type.
func withNewerKind(content, twin string) string {
	changed := []byte(content)
	for i := range changed {
		if content[i] != twin[i] {
			changed[i] = 99
		}
	}
	return string(changed)
}

func TestAnUnknownArrowTypeCostsOnlyItsColumn(t *testing.T) {
	took := &arrow.DurationType{Unit: arrow.Millisecond}
	table := func(t arrow.DataType) arrow.Record {
		return record("k", took, "[1]", "new", t, `[null]`, "after", stringType, `["x"]`)
	}
	text, binary := table(stringType), table(arrow.BinaryTypes.Binary)
	stored := func(r arrow.Record) string { return string(must(arrowfile.EncodeSchema(r.Schema()))) }
	encode := func(schema string) string { return base64.StdEncoding.EncodeToString([]byte(schema)) }
	for name, content := range map[string]string{
		"stream": withNewerKind(arrowOf(true, text), arrowOf(true, binary)),
		"file":   withNewerKind(arrowOf(false, text), arrowOf(false, binary)),
		"Parquet": strings.Replace(parquetOf(binary), encode(stored(binary)),
			encode(withNewerKind(stored(text), stored(binary))), 1),
	} {
		path := put(t, t.TempDir(), name, content)
		refused(t, readAll(path, "k"), `column "new"`, "newer than this program", "--columns after")
		shows(t, must(Open(path, Options{Columns: []string{"k", "after"}})), "k:duration[ms]|after:utf8", "1ms|x")
	}
}

func TestAnUnknownParquetAnnotationCostsOnlyItsColumn(t *testing.T) {
	var file strings.Builder
	r := record("when", &arrow.TimestampType{Unit: arrow.Nanosecond}, "[5]", "k", int64Type, "[1]")
	must(0, parquetfile.Write(&file, r.Schema().Fields(), map[string]string{"ARROW:schema": ""}, yielding(r)))
	// In Thrift: member 8 of LogicalType, not adjusted to UTC, and member 3 of TimeUnit.
	const nanoseconds = "\x8c\x12\x1c\x3c"
	changed := func(to string) string { return strings.Replace(file.String(), nanoseconds, to, 1) }

	newerUnit := put(t, t.TempDir(), "t", changed("\x8c\x12\x1c\x4c"))
	refused(t, readAll(newerUnit, "k"), `column "when"`, "not understood", "--columns k")
	shows(t, must(Open(newerUnit, Options{Columns: []string{"k"}})), "k:int64", "1")

	newerKind := changed("\x9c\x12\x1c\x3c")
	s := open(t, put(t, t.TempDir(), "t", newerKind), "k")
	shows(t, s, "when:int64|k:int64", "5|1")
	mentions(t, strings.Join(s.Notes(), "\n"), `"when" has a Parquet annotation newer`)
	p := pairOf(t, newerKind, keysFile("[5]"))
	p.LeftOn = []string{"when"}
	_, _, err := OpenPair(p)
	refused(t, err, `"when"`, "unknown type", "cannot be compared")
}

func TestKeysAndPartsMeetOnlyIfTheirExtensionTypesAreEqual(t *testing.T) {
	file := func(t arrow.DataType, values, name, parameters string) string {
		r := record("k", t, values)
		field := r.Schema().Field(0)
		if name != "" {
			field.Metadata = arrow.NewMetadata([]string{ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName},
				[]string{name, parameters})
		}
		return parquetOf(array.NewRecord(arrow.NewSchema([]arrow.Field{field}, nil), r.Columns(), 1))
	}
	months := file(int64Type, "[1]", "pandas.period", `{"freq": "M"}`)
	json := file(stringType, `["1"]`, "arrow.json", "")
	for _, c := range []struct {
		a, b string
		meet bool
	}{
		{months, file(int64Type, "[1]", "pandas.period", `{"freq":"M"}`), true},
		{months, file(int64Type, "[1]", "pandas.period", `{"freq": "D"}`), false},
		{months, keysFile("[1]"), false},
		{json, file(stringType, `["1"]`, "", ""), true},
		{json, file(stringType, `["1"]`, "other.name", ""), false},
	} {
		_, _, asKeys := OpenPair(pairOf(t, c.a, c.b))
		if asParts := readAll(folderOf(t, c.a, c.b)); (asKeys == nil) != c.meet || (asParts == nil) != c.meet {
			t.Errorf("as keys: %v; as parts: %v; want them to meet: %v", asKeys, asParts, c.meet)
		}
	}
	_, _, err := OpenPair(pairOf(t, "k\n1\n", months))
	refused(t, err, "pandas.period")
}

func TestAPandasIndexIsReadAsPandasWould(t *testing.T) {
	ranged, stored := sample("index_range.parquet"), sample("index_stored.parquet")
	shows(t, open(t, folderOf(t, ranged)), "a:int64", "1", "2", "3")
	shows(t, open(t, folderOf(t, ranged), "k"), "a:int64|k:int64", "1|10", "2|8", "3|6")
	shows(t, open(t, folderOf(t, ranged, stored)), "a:int64|k:int64", "1|10", "2|8", "3|6", "1|10", "2|8", "3|6")
	refused(t, readAll(samplePath("index_lost.parquet"), "k"), "RangeIndex", "index=True")

	unnamed := sample("index_unnamed.parquet")
	shows(t, open(t, folderOf(t, unnamed, unnamed)), "a:int64|__index_level_0__:int64", "4|9", "4|9")
	shows(t, open(t, folderOf(t, unnamed, ranged)), "a:int64", "4", "1", "2", "3")
	shows(t, open(t, folderOf(t, ranged, unnamed)), "a:int64", "1", "2", "3", "4")
}

func TestFormatsAreKnownUnderAnyName(t *testing.T) {
	refused(t, readAll(put(t, t.TempDir(), "secret.dat", "PARE\x00\x01\x02\x03\x00\x00\x00\x00PARE")), "encrypted")
	shows(t, open(t, put(t, t.TempDir(), "family.dat", "PARENT\n1\n")), "PARENT:int64", "1")
	if s := open(t, put(t, t.TempDir(), "old.dat", sample("rule_before_0.15.bin"))); s.Rows() != 300 {
		t.Errorf("a stream from before Arrow 0.15 has %d rows", s.Rows())
	}
}

func TestABigEndianStreamIsRead(t *testing.T) {
	swapped := record("k", int32Type, "[16777216, null]", "b", arrow.FixedWidthTypes.Boolean, "[true, false]")
	r := array.NewRecord(swapped.Schema().WithEndianness(endian.BigEndian), swapped.Columns(), 2)
	shows(t, open(t, put(t, t.TempDir(), "t", arrowOf(true, r))), "k:int32|b:bool", "1|true", "(null)|false")
}

func TestParquetsOwnAnnotationOutranksAStoredTypeThatCannotBeRead(t *testing.T) {
	r := record("span", &arrow.FixedSizeBinaryType{ByteWidth: 12}, `["AAAAAAMAAAAAAAAA"]`)
	field := r.Schema().Field(0)
	field.Metadata = arrow.NewMetadata([]string{"PARQUET:logical_type"}, []string{"interval"})
	original := arrow.NewSchema([]arrow.Field{{Name: "span", Type: arrow.FixedWidthTypes.DayTimeInterval}}, nil)
	stored := map[string]string{
		"ARROW:schema": base64.StdEncoding.EncodeToString(must(arrowfile.EncodeSchema(original))),
	}
	var file strings.Builder
	must(0, parquetfile.Write(&file, []arrow.Field{field}, stored, yielding(r)))
	shows(t, open(t, put(t, t.TempDir(), "t", file.String())), "span:fixed_size_binary[12]", "AAAAAAMAAAAAAAAA")
}
