package files

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow/array"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

func openAs(t *testing.T, content string, d Dialect, keys ...string) (*Source, error) {
	return Open(put(t, t.TempDir(), "t.csv", content), Options{Keys: keys, Dialect: d})
}

func TestEncodingDecodesWhatIsNeitherMarkedNorUTF8(t *testing.T) {
	const cities = "k|v\nМосква|1\n"
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	for _, content := range []string{
		encoded(charmap.Windows1251, cities), cities, "\ufeff" + cities, encoded(utf16, cities),
	} {
		shows(t, must(openAs(t, content, Dialect{Encoding: "CP1251"})), "k:utf8|v:int64", "Москва|1")
	}
	// The second byte of ポ is the separator.
	shows(t, must(openAs(t, encoded(japanese.ShiftJIS, "k|v\nポ|1\n"), Dialect{Encoding: "shift_jis"})),
		"k:utf8|v:int64", "ポ|1")
	shows(t, must(openAs(t, encoded(charmap.CodePage850, "k\nü\n"), Dialect{Encoding: "cp850"})), "k:utf8", "ü")
	shows(t, must(openAs(t, encoded(utf16, "名前\n東京\n")[2:], Dialect{Encoding: "utf-16le"})), "名前:utf8", "東京")
	shows(t, must(openAs(t, "k\nü\n\xfc\n", Dialect{})), "k:utf8", "ü", "ü")

	mentions(t, must(openAs(t, encoded(charmap.Windows1251, cities), Dialect{})).Notes()[0], "--encoding")
	_, err := openAs(t, encoded(charmap.Windows1251, cities), Dialect{Encoding: "utf-8"})
	refused(t, err, "line 2", "--encoding")
	_, err = openAs(t, cities, Dialect{Encoding: "klingon"})
	refused(t, err, `--encoding "klingon"`, "windows-1251")
}

func TestNullValuesAreTheOnlyWordsThatAreNull(t *testing.T) {
	const content = "k,n\nNA,NaN\n-,1\n,2\n"
	shows(t, must(openAs(t, content, Dialect{})), "k:utf8|n:int64", "(null)|(null)", "-|1", "(null)|2")
	shows(t, must(openAs(t, content, Dialect{NullValues: []string{}})), "k:utf8|n:float64", "NA|NaN", "-|1", "(null)|2")
	shows(t, must(openAs(t, content, Dialect{NullValues: []string{"-", "2"}})), "k:utf8|n:float64", "NA|NaN",
		"(null)|1", "(null)|(null)")
}

func TestNoHeaderReadsEveryRow(t *testing.T) {
	d := Dialect{NoHeader: true}
	shows(t, must(openAs(t, "a||1|\na||1|\n", d)), "column_1:utf8|column_2:null|column_3:int64", "a|(null)|1",
		"a|(null)|1")
	shows(t, must(openAs(t, "sep=^\n1^2\n", d)), "column_1:int64|column_2:int64", "1|2")
	shows(t, must(Open(folderOf(t, "1,\n", "2,x\n"), Options{Dialect: d})), "column_1:int64|column_2:utf8", "1|(null)",
		"2|x")
	_, err := openAs(t, "1,2\n3,4\n5\n", d)
	refused(t, err, "line 3", "the first row has 2")
	_, err = openAs(t, "1,2\n3,4\n", Dialect{}, "column_1")
	refused(t, err, "--no-header")
}

func TestRowsThatAreLeftOutAreAlwaysCounted(t *testing.T) {
	s := must(openAs(t, "k\n1\n\"\"\n2\n", Dialect{}, "k"))
	if shows(t, s, "k:int64", "1", "(null)", "2"); s.Notes() != nil {
		t.Errorf("notes %q", s.Notes())
	}
	mentions(t, must(openAs(t, "k\n1\n\n2\n", Dialect{}, "k")).Notes()[0], "1 row left out")
	// Each file has a note of its own, and those are cut short.
	notes := open(t, folderOf(t, slices.Repeat([]string{"title\nk,v\n1,2\nk,v\n,\n"}, 20)...), "k").Notes()
	mentions(t, notes[0], "60 rows left out", "repeat the header are skipped (20)", "--no-header")
}

func TestQuotedTextSurvivesEveryQuoting(t *testing.T) {
	const alphabet = "ab\"\\,\n\r '"
	writers := map[string]func(string) string{
		"double":    func(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` },
		"backslash": func(s string) string { return `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(s) + `"` },
		"none":      func(s string) string { return s },
	}
	for quoting, write := range writers {
		for seed := range uint64(50) {
			random, content := rand.New(rand.NewPCG(seed, 0)), "k,v\n"
			var want []string
			for row := range 20 {
				value := make([]byte, 1+random.IntN(6))
				for i := range value {
					if value[i] = alphabet[random.IntN(len(alphabet))]; quoting == "none" {
						value[i] = alphabet[random.IntN(4)]
					}
				}
				want = append(want, string(value))
				content += fmt.Sprint(row, ",", write(string(value)), []string{"\n", "\r\n", "\r"}[seed%3])
			}
			records := must(must(openAs(t, content, Dialect{Quoting: quoting}, "k")).Read(0, 1))
			got := records[0].Column(1).(*array.String)
			for row := range want {
				if got.Len() != len(want) || got.Value(row) != want[row] {
					t.Fatalf("%s, seed %d: got %v, want %q", quoting, seed, got, want)
				}
			}
		}
	}
	for _, content := range []string{`1,"3\" wide"`, `1,"3\""`, `1,"a\", b"`} {
		_, err := openAs(t, "k,v\n"+content+"\n", Dialect{}, "k")
		refused(t, err, "line 2", "--quoting backslash")
	}
}

func TestNamesReachMessagesWithControlCharactersEscaped(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, "a\x1b[2J\n.csv", "title\nk,v\n1,2\n")
	put(t, dir, "b\x1b[2J.txt", "")
	_, err := Open(dir+"/no\x1b[2J\nsuch", Options{})
	text := strings.Join(append(open(t, dir, "k").Notes(), err.Error()), " ")
	if mentions(t, text, `a\x1b[2J\n.csv`, `b\x1b[2J.txt`, `no\x1b[2J\nsuch`); strings.ContainsAny(text, "\x1b\n") {
		t.Errorf("got %q", text)
	}
}
