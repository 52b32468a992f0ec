package main

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
)

func testdata(t *testing.T, elements ...string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", "columnar", "files", "testdata", filepath.Join(elements...)))
	noError(t, err)
	return path
}

// tablesOf returns the flags that name the two tables of a folder in testdata/cases.
func tablesOf(t *testing.T, folder string) []string {
	left, _ := filepath.Glob(testdata(t, "cases", folder, "l*"))
	right, _ := filepath.Glob(testdata(t, "cases", folder, "r*"))
	return []string{"--left", left[0], "--right", right[0]}
}

func TestFilesAsTheirWritersLeaveThemGiveTheRightRows(t *testing.T) {
	const tokyo = "1970-01-01 09:00:00"
	for _, c := range []struct{ folder, flags, rows, types string }{
		{"decimal64-duration-key", "--on k --columns p", "1ms|1.25|1.25 2ms|2.5|2.5", "duration[ms] decimal(12, 2)"},
		{"decimal64-duration-key", "--on k --columns z --how semi", "1ms|" + tokyo + "+0900 2ms|" + tokyo + ".001+0900", "tz=Asia/Tokyo"},
		{"decimal64-ipc", "--on k --columns s,b", "1|5ms|5 2|6ms|6", ""},
		{"decimal64-ipc", "--on k --columns p,q", "1|1.25|1.2 2|-3.5|(null)", "decimal(12, 2) decimal(5, 1)"},
		{"hive-zero-padded", "--on month", "11|11|7 1|1|5 2|2|6", ""},
		{"hive-version", "--on k", "0|1.1|0 1|1.10|1 2|1.2|2", "utf8"},
		{"int96-sentinel", "--on k", "1|2024-05-01 00:00:00Z|5 2|9999-12-31 00:00:00Z|6", ""},
		{"int96-and-utc-parts", "--on k", "1|2001-09-09 01:46:40Z|5 2|2001-09-09 01:46:40Z|6", "tz=UTC"},
		{"allnull-part-double", "--on k", "1|x|5 2|y|6 3|(null)|7", ""},
		{"index-col-empty-part", "--on k", "1|1|5 2|2|6 3|3|7", ""},
		{"range-index-key", "--on k", "4|1|5 5|2|6 6|3|7", ""},
		{"csv-na-key", "--on k --null-values=", "AS|3|7 EU|2|6 NA|1|5 NA|4|5", ""},
		{"csv-backslash-quote", "--on k --quoting backslash", `1|pipe 3" wide|5 2|say "hi", then go|6 3|plain|7`, ""},
		{"tbl-headerless", "--on column_1 --no-header", "1|north|first|x 2|south|second|y", ""},
	} {
		p := command(t, onHost+c.flags+" --output out"+brief, tablesOf(t, c.folder)...)
		run := p.result()
		schema, rows := readTable(t, filepath.Join(p.Dir, "out"))
		var types []string
		for _, field := range schema.Fields() {
			types = append(types, field.Type.String())
		}
		if got := strings.Join(rows, " "); got != c.rows || run.Rows != int64(len(rows)) || !strings.Contains(strings.Join(types, " "), c.types) {
			t.Errorf("%s %s: %d rows, %q of %q", c.folder, c.flags, run.Rows, got, types)
		}
	}
}

func TestWhatIsAmbiguousOrCannotBeStoredNamesItsCure(t *testing.T) {
	for _, c := range []struct {
		folder, flags string
		status        int
		words         []string
	}{
		{"period-freq", "--on k", 2, []string{`pandas.period{"freq":"M"}`, `pandas.period{"freq":"D"}`}},
		{"date64-time", "--on k --output out", 2, []string{`"d"`, "time of day", "--columns"}},
		{"csv-backslash-quote", "--on k", 2, []string{"--quoting backslash"}},
		{"tbl-headerless", "--on column_1", 2, []string{"--no-header"}},
		{"csv-na-key", "--on k", 0, []string{`"NA" on line 2`, "--null-values ''"}},
	} {
		command(t, onHost+c.flags+brief, tablesOf(t, c.folder)...).ends(c.status, c.words...).leftNothing()
	}
}

func TestEncodingLetsATableMeetItsTwinAndIsASettingOfTheRun(t *testing.T) {
	const cities = "k,v\nМосква,1\nКиїв,2\n"
	legacy, err := charmap.Windows1251.NewEncoder().String(cities)
	noError(t, err)
	tables := []string{"--left", writeFile(t, "l.csv", legacy), "--right", writeFile(t, "r.csv", cities)}
	command(t, onHost+"--on k"+brief, tables...).ends(0, "--encoding")
	run := merged(t, onHost+"--on k --encoding Windows-1251 --null-values= --quoting none", tables...)
	if p := run.Params; run.Rows != 2 || p["encoding"] != "windows-1251" || p["null-values"] != "''" || p["quoting"] != "none" {
		t.Errorf("%d rows, %v", run.Rows, p)
	}
}
