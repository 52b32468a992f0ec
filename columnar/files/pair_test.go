package files

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
)

func pairOf(t *testing.T, left, right string) Pair {
	dir := t.TempDir()
	return Pair{
		Left: put(t, dir, "left", left), Right: put(t, dir, "right", right),
		LeftOn: []string{"k"}, RightOn: []string{"k"},
	}
}

func TestBothSidesAgreeOnAKeysType(t *testing.T) {
	stated := func(t arrow.DataType, values string) string { return parquetOf(record("k", t, values)) }
	for _, c := range []struct{ left, right, wantLeft, wantRight, note string }{
		{"k\n7\n8\n", "k\n007\n8\n", "utf8 7 8", "utf8 007 8", `"007" on line 2`},
		{"k\n7\n", "K\n7.0\n", "float64 7", "float64 7", ""},
		{"k\n9007199254740993\n", "k\n7.5\n", "decimal(38, 1) 9007199254740993", "decimal(38, 1) 7.5", ""},
		{"k;v\n1,5;\n", "k\n1.5\n", "float64 1.5", "float64 1.5", ""},
		{"k\n", "k\n7\n", "int64", "int64 7", ""},
		{"k\n7\n", stated(stringType, `["007"]`), "utf8 7", "utf8 007", ""},
		{"k\n7\n", stated(int32Type, `[7]`), "int64 7", "int32 7", ""},
		{"k\n0.1\n", stated(arrow.PrimitiveTypes.Float32, `[0.1]`), "float32 0.1", "float32 0.1", ""},
		{
			"k\n0.25\n", stated(&arrow.Decimal128Type{Precision: 5, Scale: 3}, `["0.25"]`), "decimal(38, 2) 0.25",
			"decimal(5, 3) 0.25", "",
		},
	} {
		for range 2 {
			p := pairOf(t, c.left, c.right)
			p.Columns = []string{}
			left, right, err := OpenPair(p)
			if err != nil {
				t.Fatal(err)
			}
			for s, want := range map[*Source]string{left: c.wantLeft, right: c.wantRight} {
				if got := strings.ReplaceAll(show(t, s), "\n", " "); got != "k:"+want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
			mentions(t, strings.Join(slices.Concat(left.Notes(), right.Notes()), "\n"), c.note)
			c.left, c.right, c.wantLeft, c.wantRight = c.right, c.left, c.wantRight, c.wantLeft
		}
	}
}

func TestALeadingZeroIsNotDroppedToMeetAnInteger(t *testing.T) {
	_, _, err := OpenPair(pairOf(t, "k\n1\n007\n", parquetOf(record("k", int64Type, "[7]"))))
	refused(t, err, `"007" on line 3`, "int64")
}

func TestColumnsAreTakenFromTheSidesThatHaveThem(t *testing.T) {
	p := pairOf(t, "a,k,both\n1,2,3\n", "k,Both,b\n4,5,6\n")
	p.Columns = []string{"b", "both"}
	left, right, err := OpenPair(p)
	if err != nil {
		t.Fatal(err)
	}
	shows(t, left, "k:int64|both:int64", "2|3")
	shows(t, right, "k:int64|both:int64|b:int64", "4|5|6")

	p.Columns = []string{"c"}
	_, _, err = OpenPair(p)
	refused(t, err, `"c"`, "a, k, both", "k, Both, b")
}

func TestANestedColumnIsRefusedWithColumnsThatWork(t *testing.T) {
	nested := record("k", int64Type, "[1]", "tags", arrow.ListOf(stringType), `[["a"]]`, "unit price", int64Type, "[2]")
	p := pairOf(t, arrowOf(true, nested), "k,tags,b\n1,x,3\n")
	_, _, err := OpenPair(p)
	refused(t, err, p.Left, `"tags" is nested`, "--columns 'unit price,b'")

	p.Columns = []string{"unit price", "b"}
	left, _, err := OpenPair(p)
	shows(t, must(left, err), "k:int64|unit price:int64", "1|2")
}
