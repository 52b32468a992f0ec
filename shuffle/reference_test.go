package shuffle_test

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/shufflebench/shufflebench/columnar"
)

const null = "null"

// cell writes a value so that equal values of any types give equal text.
func cell(values arrow.Array, i int) string {
	if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
		return null
	}
	scaled := func(n *big.Int, scale int32) string {
		return new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).RatString()
	}
	nanoseconds := func(n, tick int64) string { return new(big.Int).Mul(big.NewInt(n), big.NewInt(tick)).String() }
	float := func(f float64) string {
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return strconv.FormatFloat(f, 'g', -1, 64)
		}
		return new(big.Rat).SetFloat64(f).RatString()
	}
	var tick int64
	if timed, ok := values.DataType().(arrow.TemporalWithUnit); ok {
		tick = int64(timed.TimeUnit().Multiplier())
	}
	switch a := values.(type) {
	case *array.Dictionary:
		return cell(a.Dictionary(), a.GetValueIndex(i))
	case *array.Float16:
		return float(float64(a.Value(i).Float32()))
	case *array.Float32:
		return float(float64(a.Value(i)))
	case *array.Float64:
		return float(a.Value(i))
	case *array.Decimal128:
		return scaled(a.Value(i).BigInt(), a.DataType().(arrow.DecimalType).GetScale())
	case *array.Decimal256:
		return scaled(a.Value(i).BigInt(), a.DataType().(arrow.DecimalType).GetScale())
	case *array.Date32:
		return nanoseconds(int64(a.Value(i)), 86400e9)
	case *array.Date64:
		return nanoseconds(int64(a.Value(i)), 1e6)
	case *array.Timestamp:
		return nanoseconds(int64(a.Value(i)), tick)
	case *array.Time32:
		return nanoseconds(int64(a.Value(i)), tick)
	case *array.Time64:
		return nanoseconds(int64(a.Value(i)), tick)
	case *array.Duration:
		return nanoseconds(int64(a.Value(i)), tick)
	case interface{ Value(int) string }:
		return strconv.Quote(a.Value(i))
	case interface{ Value(int) []byte }:
		return strconv.Quote(string(a.Value(i)))
	}
	return values.ValueStr(i)
}

func cellsOf(record arrow.Record) [][]string {
	rows := make([][]string, record.NumRows())
	for i := range rows {
		for _, column := range record.Columns() {
			rows[i] = append(rows[i], cell(column, i))
		}
	}
	return rows
}

func rowsOf(record arrow.Record) []string {
	var rows []string
	for _, cells := range cellsOf(record) {
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

// referenceJoin joins through a map of text.
func referenceJoin(left, right arrow.Record, join columnar.Join) []string {
	index := func(record arrow.Record, name string) int { return record.Schema().FieldIndices(name)[0] }
	keyOf := func(record arrow.Record, names, row []string) (key string, matchable bool) {
		matchable = true
		for _, name := range names {
			value := row[index(record, name)]
			key, matchable = key+value+"|", matchable && (value != null || join.NullsEqual)
		}
		return key, matchable
	}
	nulls := func(record arrow.Record) []string { return slices.Repeat([]string{null}, int(record.NumCols())) }
	var rows []string
	emit := func(l, r []string) {
		row := nulls(left)
		copy(row, l)
		for i, value := range r {
			k := slices.Index(join.RightOn, right.ColumnName(i))
			switch {
			case k < 0 || join.LeftOn[k] != join.RightOn[k]:
				row = append(row, value)
			case l == nil:
				row[index(left, join.LeftOn[k])] = value
			}
		}
		rows = append(rows, strings.Join(row, "|"))
	}

	rights, byKey := cellsOf(right), map[string][]int{}
	for i, r := range rights {
		if key, matchable := keyOf(right, join.RightOn, r); matchable {
			byKey[key] = append(byKey[key], i)
		}
	}
	matched := make([]bool, len(rights))
	for _, l := range cellsOf(left) {
		key, _ := keyOf(left, join.LeftOn, l)
		partners := byKey[key]
		switch kind := join.Kind; {
		case kind == columnar.Semi || kind == columnar.Anti:
			if (len(partners) > 0) == (kind == columnar.Semi) {
				emit(l, nil)
			}
		case len(partners) == 0 && (kind == columnar.Left || kind == columnar.Outer):
			emit(l, nulls(right))
		default:
			for _, i := range partners {
				emit(l, rights[i])
				matched[i] = true
			}
		}
	}
	for i, r := range rights {
		if !matched[i] && (join.Kind == columnar.Right || join.Kind == columnar.Outer) {
			emit(nil, r)
		}
	}
	return rows
}
