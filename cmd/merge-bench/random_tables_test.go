package main

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// A keyFamily is a set of types that can be compared with each other, and the
// SQL type that holds the test's values of them all.
type keyFamily struct {
	sql   string
	types []arrow.DataType
}

func decimal(precision, scale int32) arrow.DataType {
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

func timestamp(unit arrow.TimeUnit, zone string) arrow.DataType {
	return &arrow.TimestampType{Unit: unit, TimeZone: zone}
}

func dictionary(index, value arrow.DataType) arrow.DataType {
	return &arrow.DictionaryType{IndexType: index, ValueType: value}
}

var keyFamilies = func() []keyFamily {
	number, fixed, text := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes
	family := func(sql string, types ...arrow.DataType) keyFamily { return keyFamily{sql, types} }
	return []keyFamily{
		family("HUGEINT", number.Int8, number.Int16, number.Int32, number.Int64, number.Uint8, number.Uint16, number.Uint32, number.Uint64),
		family("BLOB", text.String, text.LargeString, text.Binary, text.LargeBinary, dictionary(number.Int8, text.String), dictionary(number.Int32, text.Binary)),
		family("DECIMAL(38, 10)", decimal(5, 2), decimal(18, 0), decimal(38, 10), number.Int32, number.Uint64, dictionary(number.Int16, number.Int64)),
		family("DOUBLE", fixed.Float16, number.Float32, number.Float64, number.Int8, number.Uint32),
		family("TIMESTAMP_NS", fixed.Date32, fixed.Date64, timestamp(arrow.Second, ""), timestamp(arrow.Millisecond, ""), timestamp(arrow.Microsecond, ""), timestamp(arrow.Nanosecond, "")),
		family("TIMESTAMPTZ", timestamp(arrow.Second, "UTC"), timestamp(arrow.Microsecond, "Asia/Tokyo"), timestamp(arrow.Nanosecond, "UTC")),
		family("TIME", fixed.Time32s, fixed.Time32ms, fixed.Time64us, fixed.Time64ns),
		family("BIGINT", fixed.Duration_s, fixed.Duration_ms, fixed.Duration_us, fixed.Duration_ns),
		family("BOOLEAN", fixed.Boolean),
		family("BLOB", &arrow.FixedSizeBinaryType{ByteWidth: 3}),
		family("DOUBLE", &arrow.Decimal256Type{Precision: 50, Scale: 2}), // DuckDB has no such decimal
	}
}()

// spell returns the JSON for value number n, a small integer, of type t. Values
// of the same number are mostly equal across a family, and a few are the edges
// of their own type.
func spell(t arrow.DataType, n int) string {
	const secondsPerDay = 24 * 60 * 60
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return spell(t.ValueType, n)
	case *arrow.BooleanType:
		return strconv.FormatBool(n%2 == 0)
	case *arrow.Date32Type:
		return strconv.Itoa(n / 2)
	case *arrow.Date64Type:
		return strconv.Itoa(n / 2 * secondsPerDay * 1000)
	case *arrow.TimestampType:
		return fmt.Sprint(int64(n/2*secondsPerDay+n%2) * int64(time.Second/t.Unit.Multiplier()))
	case *arrow.DurationType:
		return fmt.Sprint(int64(n) * int64(time.Second/t.Unit.Multiplier()))
	case arrow.TemporalWithUnit:
		return fmt.Sprint(int64(n*n) * int64(time.Second/t.TimeUnit().Multiplier()))
	case *arrow.FixedSizeBinaryType:
		return `"` + base64.StdEncoding.EncodeToString([]byte{0, 1, byte(n)}) + `"`
	case arrow.BinaryDataType:
		word := strings.Repeat("é", max(n, 0)) + strings.Repeat("a", max(-n, 0)) // prefixes of each other
		if !t.IsUtf8() {
			word = base64.StdEncoding.EncodeToString([]byte(word))
		}
		return `"` + word + `"`
	case arrow.DecimalType:
		if t.GetScale() > 0 && n%3 == 1 {
			return fmt.Sprintf(`"%d.25"`, n)
		}
		return fmt.Sprintf(`"%d"`, n)
	}
	bits := t.(arrow.FixedWidthDataType).BitWidth()
	switch {
	case arrow.IsFloating(t.ID()) && n >= 1 && n <= 4:
		return []string{`"NaN"`, `"-0"`, `"2.5"`, `"-Inf"`}[n-1]
	case arrow.IsUnsignedInteger(t.ID()):
		return fmt.Sprint(uint64(n) << (64 - bits) >> (64 - bits)) // the bits of a negative number, but not its value
	case n == 3:
		return fmt.Sprint(int64(-1) << (bits - 1))
	case n == 4:
		return fmt.Sprint(^(int64(-1) << (bits - 1)))
	}
	return strconv.Itoa(n)
}

// randomColumn draws values numbered from -spread to spread, with no, some or only nulls.
func randomColumn(t *testing.T, random *rand.Rand, kind arrow.DataType, rows, spread int) arrow.Array {
	t.Helper()
	nullFraction := pick(random, []float64{0, 0, 0, 0, 0, 0, 0, 0, 0.1, 0.1, 0.1, 0.1, 0.1, 0.5, 0.5, 1})
	cells := make([]string, rows)
	for i := range cells {
		if cells[i] = "null"; kind.ID() != arrow.NULL && random.Float64() >= nullFraction {
			cells[i] = spell(kind, random.IntN(2*spread+1)-spread)
		}
	}
	column, _, err := array.FromJSON(memory.DefaultAllocator, kind, strings.NewReader("["+strings.Join(cells, ",")+"]"), array.WithUseNumber())
	if err != nil {
		t.Fatalf("%s: %v", kind, err)
	}
	return column
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// A randomJoin is two tables and a way to merge them, all drawn from a seed.
type randomJoin struct {
	tables     [2]arrow.Record
	keys       [2][]string
	families   []keyFamily // of each pair of keys
	how        string
	nullsEqual bool
	flags      string // those that must not change the result
}

// newRandomJoin takes the kind of join and the first key's family from the seed
// in turn, so that any 66 seeds in a row have every pairing of the two.
func newRandomJoin(t *testing.T, seed int) randomJoin {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	kinds := []string{"inner", "outer", "left", "anti", "right", "semi"}
	j := randomJoin{how: kinds[seed%len(kinds)], nullsEqual: random.IntN(3) == 0, families: []keyFamily{keyFamilies[seed%len(keyFamilies)]}}
	for range pick(random, []int{0, 0, 0, 1, 1, 2}) {
		j.families = append(j.families, pick(random, keyFamilies))
	}
	if j.how != "outer" && random.IntN(4) == 0 {
		j.flags += " --broadcast-join"
	}
	j.flags += " --transport " + pick(random, []string{"ipc", "ipc", "tcp"})
	wire := wireFlags[seed%len(wireFlags)]
	if j.how == "outer" || strings.Contains(j.flags, "broadcast") {
		wire = strings.Replace(wire, "--bloom-filter", "", 1)
	}
	j.flags += wire
	for side := range j.tables {
		rows := 100 + random.IntN(200)
		if random.IntN(12) == 0 {
			rows = random.IntN(3)
		}
		var fields []arrow.Field
		var columns []arrow.Array
		add := func(name string, kind arrow.DataType, spread int) {
			at := random.IntN(len(fields) + 1)
			fields = slices.Insert(fields, at, arrow.Field{Name: name, Type: kind, Nullable: true})
			columns = slices.Insert(columns, at, randomColumn(t, random, kind, rows, spread))
		}
		for i, family := range j.families {
			name := fmt.Sprint("key", i)
			if side == 1 && random.IntN(3) == 0 {
				name = fmt.Sprint("other", i)
			}
			j.keys[side] = append(j.keys[side], name)
			add(name, pick(random, family.types), []int{30 + random.IntN(30), 6, 3}[len(j.families)-1])
		}
		for _, i := range random.Perm(12)[:random.IntN(7)] {
			kind := pick(random, pick(random, keyFamilies).types)
			if i == 0 {
				kind = arrow.Null
			}
			add(fmt.Sprint("payload", i), kind, 60)
		}
		j.tables[side] = array.NewRecord(arrow.NewSchema(fields, nil), columns, int64(rows))
	}
	return j
}
