package files

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const cleanCSV = `order id,name,amount,day
1,Jörg,1234.5,2024-01-15
2,,-7.25,2024-02-03
3,Zoë,,2024-11-30
`

func encoded(e encoding.Encoding, text string) string { return must(e.NewEncoder().String(text)) }

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(text)))
	return must(&packed, w.Close()).String()
}

func TestSavedFormsOfACSVGiveTheCleanTable(t *testing.T) {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }
	for name, form := range map[string]struct{ content, note string }{
		"clean":          {content: cleanCSV},
		"tabs":           {content: with(",", "\t")},
		"bars":           {content: with(",", "|")},
		"decimal commas": {content: with(",", ";", ".", ",")},
		"German": {content: with(",", ";", "1234.5", "1.234,5", ".", ",", "2024-01-15", "15.01.2024",
			"2024-02-03", "03.02.2024", "2024-11-30", "30.11.2024")},
		"American": {content: with("1234.5", `"1,234.50"`, "2024-01-15", "1/15/2024", "2024-02-03",
			"2/3/2024", "2024-11-30", `"Nov 30, 2024"`)},
		"separator line":  {content: "sep=^\n" + with(",", "^")},
		"byte order mark": {content: "\ufeff" + cleanCSV},
		"UTF-16": {content: encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
			with(",", "\t", "\n", "\r\n"))},
		"UTF-16 with no mark": {content: encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), cleanCSV)},
		"UTF-32":              {content: encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), cleanCSV)},
		"Windows-1252":        {encoded(charmap.Windows1252, cleanCSV), "line 2, is read as Windows-1252"},
		"CRLF":                {content: with("\n", "\r\n") + "\x1a"},
		"CR":                  {content: with("\n", "\r")},
		"no last line end":    {content: strings.TrimSpace(cleanCSV)},
		"NA":                  {content: with(",,", ",NA,")},
		"all quoted": {
			content: `"` + strings.TrimSuffix(with(",,", `","NA","`, ",", `","`, "\n", "\"\n\""), `"`),
		},
		"blank lines":         {content: "\n" + with("\n", "\n\n")},
		"blank rows":          {with("\n", "\n,,,\n"), "only empty cells are skipped (4)"},
		"title":               {"Orders, by \"day\n# exported today\n\n" + cleanCSV, "header is on line 4"},
		"padded title":        {"Orders,,,\n,,,\n" + cleanCSV, "header is on line 3"},
		"title like the key":  {"Order ID\n" + cleanCSV, "header is on line 2"},
		"repeated header":     {with("\n3", "\norder id,name,amount,day\n3"), "repeat the header"},
		"header case":         {content: with("order id", " ORDER_ID ")},
		"spaces":              {content: with(",", " , ")},
		"trailing separators": {content: with("\n", ",\n")},
		"gzip":                {content: gzipped(cleanCSV)},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, put(t, t.TempDir(), "orders.csv", form.content), "order id")
			shows(t, s, "order id:int64|name:utf8|amount:float64|day:date32",
				"1|Jörg|1234.5|2024-01-15", "2|(null)|-7.25|2024-02-03", "3|Zoë|(null)|2024-11-30")
			notes := strings.Join(s.Notes(), "\n")
			if !strings.Contains(notes, form.note) || (notes == "") != (form.note == "") {
				t.Errorf("notes %q, want %q", notes, form.note)
			}
		})
	}
}

func TestAColumnGetsATypeOnlyIfItKeepsEveryValue(t *testing.T) {
	for _, c := range []struct{ cells, want string }{
		{"7 -3 n/a", "int64 7 -3 (null)"},
		{"7 007", "utf8 7 007"},
		{`7 ="08"`, "utf8 7 08"},
		{"+4712345678 5", "utf8 +4712345678 5"},
		{"12E4 5", "utf8 12E4 5"},
		{"1e3 1.5 -inf NaN", "float64 1000 1.5 -Inf (null)"},
		{"9223372036854775807 -9223372036854775808", "int64 9223372036854775807 -9223372036854775808"},
		{"9223372036854775808 1", "decimal(38, 0) 9223372036854775808 1"},
		{"9007199254740993 0.5", "decimal(38, 1) 9007199254740993 0.5"},
		{"9007199254740993 1e+300", "utf8 9007199254740993 1e+300"},
		{"TRUE false", "bool true false"},
		{"None oak -", "utf8 None oak -"},
		{`"NA" NA DE`, "utf8 NA (null) DE"},
		{"NA NULL", "null (null) (null)"},
		{"2024-02-30 2024-02-03", "utf8 2024-02-30 2024-02-03"},
		{"1969-12-31 2024-02-03T01:02:03.5", "timestamp[us] 1969-12-31 00:00:00Z 2024-02-03 01:02:03.5Z"},
		{
			"2024-02-03T01:00+02:00 2024-02-03T01:00:00.000000001Z",
			"timestamp[ns, tz=UTC] 2024-02-02 23:00:00Z 2024-02-03 01:00:00.000000001Z",
		},
		{"2024-02-03T01:00Z 2024-02-03T01:00", "utf8 2024-02-03T01:00Z 2024-02-03T01:00"},
		{"23:59:59 12:05AM", "time64[us] 23:59:59.000000 00:05:00.000000"},
		{`"a""b" 5" "x,y"`, `utf8 a"b 5" x,y`},
	} {
		content := "v,w\n" + strings.ReplaceAll(c.cells, " ", ",1\n") + ",1\n"
		s := must(Open(put(t, t.TempDir(), "t.csv", content), Options{Columns: []string{"v"}}))
		if got := strings.ReplaceAll(show(t, s), "\n", " "); got != "v:"+c.want {
			t.Errorf("%s reads as %s, want %s", c.cells, got, c.want)
		}
	}
}

func TestAmbiguousValuesAreRefusedInAKeyAndKeptAsTextElsewhere(t *testing.T) {
	for _, c := range []struct{ content, value, cause string }{
		{"k;v\n1.234;1\n", "1.234", "thousands"},
		{"k,v\n\"1,234\",1\n", "1,234", "thousands"},
		{"k,v\n01/02/2024,1\n", "01/02/2024", "day or the month"},
	} {
		path := put(t, t.TempDir(), "t.csv", c.content)
		refused(t, readAll(path, "k"), path, c.value, "line 2", c.cause)
		s := open(t, path, "v")
		shows(t, s, "k:utf8|v:int64", c.value+"|1")
		mentions(t, strings.Join(s.Notes(), "\n"), "kept as text", c.cause)
	}
}

func TestOtherColumnsSettleAnAmbiguousOne(t *testing.T) {
	path := put(t, t.TempDir(), "t.csv", "k;v;d;e\n1.234;0,5;01/02/2024;31/01/2024\n")
	shows(t, open(t, path, "k", "d"), "k:int64|v:float64|d:date32|e:date32", "1234|0.5|2024-02-01|2024-01-31")
}

func TestOneColumnAndLineEndsInCells(t *testing.T) {
	shows(t, open(t, put(t, t.TempDir(), "t.csv", "k\n1,5\n2,25\n"), "k"), "k:float64", "1.5", "2.25")
	shows(t, open(t, put(t, t.TempDir(), "t.csv", ",k\n0,\" a\r\n\nb\"\n"), "k"), "column_1:int64|k:utf8",
		"0| a\r\n\nb")
}

func TestTextIsReadFromZstandardAndBzip2(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, "a.csv.bz2", "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x5a\x89\x59\x4d\x00\x00\x01\xc9\x00\x00\x10"+
		"\x20\x00\x00\x08\x20\x00\x30\xcc\x0c\x7a\x82\x71\x77\x24\x53\x85\x09\x05\xa8\x95\x94\xd0")
	put(t, dir, "b.csv.zst", string(must(zstd.NewWriter(nil)).EncodeAll([]byte("k\n2\n"), nil)))
	shows(t, open(t, dir), "k:int64", "1", "2")
}

func TestDoubtfulRowsAndWordsAreNoted(t *testing.T) {
	s := open(t, put(t, t.TempDir(), "t.csv", "country,n\nDE,1\nNA,2\nFR,#DIV/0!\nIT,4\nTotal,7\n"), "country")
	mentions(t, strings.Join(s.Notes(), "\n"), `"Total" on line 6`, `"NA" on line 3, which is read as a null`,
		`because of "#DIV/0!" on line 4`)
}

func TestBrokenTextIsRefusedWithItsLine(t *testing.T) {
	long := gzipped(cleanCSV + strings.Repeat("4,x,1,2024-01-01\n", 500))
	for content, words := range map[string][]string{
		"":                        {"empty"},
		"k,v\n1,2\n3\n":           {"line 3", "1 cells where the header has 2"},
		"k,v\n1,2\n3,a,b\n4,5\n":  {"line 3", "put quotes"},
		"k,v\n1,\"open\n2,3\n":    {"line 2", "never closed"},
		"k,v\n1,\"a\"b\"\n":       {"line 2", "doubled"},
		"k,v\n1,2\n\x00\x00\n":    {"line 3", "binary"},
		"k,v,v\n1,2,3\n":          {`2 columns named "v"`, "--columns k"},
		"Title\nid,a b\n1,2\n3,4": {`no column "k"`, `id, "a b"`},
		"PK\x03\x04....":          {"Excel"},
		long[:len(long)-9]:        {"cut short"},
	} {
		path := put(t, t.TempDir(), "t.csv", content)
		refused(t, readAll(path, "k"), append(words, path)...)
	}
}
