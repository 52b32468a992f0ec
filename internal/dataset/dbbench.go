package dataset

import (
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
)

// A question is one of db-benchmark's joins.
//
// The left table has N rows, with the integers id1, id2 and id3 from a small, a medium and a
// big domain, and the strings id4, id5 and id6 that spell them. A right table has a row for
// each value of one domain, and the ids of that domain and the smaller ones.
type question struct {
	domain int // the right table's, from 0
	key    string
	kind   columnar.Kind
}

var questions = map[string]question{
	"dbbench-q1": {0, "id1", columnar.Inner},
	"dbbench-q2": {1, "id2", columnar.Inner},
	"dbbench-q3": {1, "id2", columnar.Left},
	"dbbench-q4": {1, "id5", columnar.Inner},
	"dbbench-q5": {2, "id3", columnar.Inner},
}

// A domain gives each side size values, of which the first shared are the other side's too.
type domain struct {
	size, shared int64
	// scatter spreads the values of both sides over their range, so that a value does not tell whether it matches.
	scatter func(int64) int64
}

func newDomain(size int64, seeds *seeds) domain {
	own := (size + 4) / 10 // the nearest to a tenth
	return domain{size: size, shared: size - own, scatter: seeds.shuffle(size + own)}
}

// ids returns a new column of the domain for a table of at least size rows. It holds all of
// its side's values, as evenly as can be and in random order.
func (d domain) ids(rows int64, isRight bool, seeds *seeds) func(row int64) int64 {
	place := seeds.shuffle(rows)
	return func(row int64) int64 {
		nth := place(row) % d.size
		if isRight && nth >= d.shared {
			nth += d.size - d.shared
		}
		return 1 + d.scatter(nth)
	}
}

func (d domain) dataType() arrow.DataType {
	if largest := 2*d.size - d.shared; largest > math.MaxInt32 {
		return arrow.PrimitiveTypes.Int64
	}
	return arrow.PrimitiveTypes.Int32
}

func (q question) dataset(rows int64, seeds *seeds) *Dataset {
	var domains []domain
	for _, rowsPerValue := range []int64{1e6, 1e3, 1} {
		domains = append(domains, newDomain(min(max(rows/rowsPerValue, 1), rows), seeds))
	}
	keys, ofRight := domains[q.domain], domains[:q.domain+1]
	d := &Dataset{Join: columnar.Join{Kind: q.kind, LeftOn: []string{q.key}, RightOn: []string{q.key}}}
	d.Tables[0] = Table{Rows: rows, Keys: keys.size, columns: idColumns(domains, rows, false, seeds)}
	d.Tables[1] = Table{Rows: keys.size, Keys: keys.size, columns: idColumns(ofRight, keys.size, true, seeds)}

	d.OutputRows, d.OutputKeys = rows, keys.size
	if q.kind == columnar.Inner && rows > 0 {
		d.OutputRows, d.OutputKeys = rows/keys.size*keys.shared+min(rows%keys.size, keys.shared), keys.shared
	}
	return d
}

// idColumns returns a table's integer ids, their strings, and its float.
func idColumns(domains []domain, rows int64, isRight bool, seeds *seeds) []column {
	var integers, spelt []column
	for i, d := range domains {
		id := d.ids(rows, isRight, seeds)
		integers = append(integers, numbers(fmt.Sprint("id", i+1), d.dataType(), id))
		spelt = append(spelt, texts(fmt.Sprint("id", i+4), func(dst []byte, row int64) []byte {
			return strconv.AppendInt(append(dst, "id"...), id(row), 10)
		}))
	}
	name, millionths := "v1", seeds.uniform(0, 100e6)
	if isRight {
		name = "v2"
	}
	float := numbers(name, arrow.PrimitiveTypes.Float64, func(row int64) int64 {
		return int64(math.Float64bits(float64(millionths(row)) / 1e6))
	})
	return append(append(integers, spelt...), float)
}
