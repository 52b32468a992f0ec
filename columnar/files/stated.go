package files

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// An int96Column says what is still open about a column whose values are all INT96.
// Those carry no unit and, as Spark writes them, no zone.
type int96Column struct {
	microseconds bool // would hold them as well
	anyZone      bool
}

// resolveStated finds one type for a column whose type each file states.
func (s *Source) resolveStated(c *column) error {
	counted, err := s.partsThatCount(c)
	if err != nil {
		return err
	}
	c.stated = slices.Repeat([]arrow.DataType{arrow.Null}, len(s.parts))
	first := s.parts[counted[0]]
	field, err := first.field(c.positions[counted[0]])
	if err != nil {
		return err
	}
	c.field.Metadata = field.Metadata

	var zoneless []int // parts of INT96, which take the zone of the others
	allInt96, allFitNanoseconds := true, true
	combine := func(i int) error {
		p := s.parts[i]
		common, ok := commonType(c.field.Type, c.stated[i])
		if own := p.fields[c.positions[i]]; !ok || !sameMeaning(field, own) {
			return fmt.Errorf("column %q is %s in %s but %s in %s",
				c.field.Name, describe(field), first.path, describe(own), p.path)
		}
		c.field.Type = common
		return nil
	}
	for _, i := range counted {
		p, position := s.parts[i], c.positions[i]
		c.stated[i] = withoutViews(p.fields[position].Type)
		switch file, isParquet := p.file.(*parquetfile.File); {
		case isParquet && p.isStored(position) && file.IsInt96(position) && c.stated[i].ID() != arrow.NULL:
			t, fitsNanoseconds, err := p.int96Type(position)
			if err != nil {
				return err
			}
			c.stated[i], allFitNanoseconds = t, allFitNanoseconds && fitsNanoseconds
			if t.TimeZone == "" {
				zoneless = append(zoneless, i)
				continue
			}
		case c.stated[i] == vector.Int128 || c.stated[i] == vector.Uint128:
			if c.stated[i], err = p.int128Type(position); err != nil {
				return err
			}
			fallthrough
		default:
			allInt96 = false
		}
		if err := combine(i); err != nil {
			return err
		}
	}
	for _, i := range zoneless {
		if others, ok := vector.ValueType(c.field.Type).(*arrow.TimestampType); ok {
			c.stated[i].(*arrow.TimestampType).TimeZone = others.TimeZone
		}
		if err := combine(i); err != nil {
			return err
		}
	}
	if !allInt96 {
		s.widenForNulls(c)
	} else {
		common := c.field.Type.(*arrow.TimestampType)
		t := &arrow.TimestampType{Unit: common.Unit, TimeZone: common.TimeZone}
		c.int96 = int96Column{microseconds: t.Unit == arrow.Microsecond, anyZone: t.TimeZone == ""}
		if allFitNanoseconds { // as Arrow reads them
			t.Unit = arrow.Nanosecond
		}
		c.field.Type = t
	}
	return nil
}

// widenForNulls lets a part with only nulls still widen the column, as one with values
// would, unless its type is what pandas gives any NaN or NaT: not all values fit those.
func (s *Source) widenForNulls(c *column) {
	for i, p := range s.parts {
		t := withoutViews(p.fields[c.positions[i]].Type)
		if c.stated[i].ID() != arrow.NULL || t.ID() == arrow.FLOAT64 {
			continue
		}
		if stamp, ok := t.(*arrow.TimestampType); ok && stamp.Unit == arrow.Nanosecond {
			continue
		}
		if common, ok := commonType(c.field.Type, t); ok {
			c.field.Type = common
		}
	}
}

// partsThatCount returns the parts whose types decide a column's. Where they differ, those
// with only nulls do not: pandas makes such a column float64 or null, whatever it was.
func (s *Source) partsThatCount(c *column) (counted []int, err error) {
	first, differ := s.parts[0].fields[c.positions[0]], false
	for i, p := range s.parts {
		field := p.fields[c.positions[i]]
		differ = differ || !arrow.TypeEqual(first.Type, field.Type) || meaning(first) != meaning(field)
	}
	typed := 0
	for i, p := range s.parts {
		allNull := false
		if differ {
			if allNull, err = p.isAllNull(c.positions[i]); err != nil {
				return nil, err
			}
		}
		if !allNull {
			counted = append(counted, i)
		}
		if p.fields[c.positions[i]].Type.ID() != arrow.NULL {
			typed = i
		}
	}
	if counted == nil {
		counted = []int{typed}
	}
	return counted, nil
}

// int96Type returns the coarser of microseconds and nanoseconds that holds a column's
// values, and whether the finer one does.
func (p *part) int96Type(position int) (t *arrow.TimestampType, fitsNanoseconds bool, err error) {
	field := p.fields[position]
	t = &arrow.TimestampType{
		Unit: arrow.Microsecond, TimeZone: vector.ValueType(field.Type).(*arrow.TimestampType).TimeZone,
	}
	fitsNanoseconds = true
	err = p.scan(position, func(v vector.Vector) error {
		if _, err := parquetfile.FromInt96(v, arrow.Microsecond); err != nil {
			t.Unit = arrow.Nanosecond
		}
		if _, err := parquetfile.FromInt96(v, arrow.Nanosecond); err != nil {
			fitsNanoseconds = false
		}
		if t.Unit == arrow.Nanosecond && !fitsNanoseconds {
			return fmt.Errorf("column %q: %w", field.Name, parquetfile.ErrUnit)
		}
		return nil
	})
	return t, fitsNanoseconds, err
}

// int128Type returns a decimal of 38 digits where that holds a column of 128-bit integers.
// Polars and DuckDB cannot read a result with the 39 that the largest ones need.
func (p *part) int128Type(position int) (t arrow.DataType, err error) {
	t = &arrow.Decimal128Type{Precision: decimal128.MaxPrecision}
	err = p.scan(position, func(v vector.Vector) error {
		for row, value := range arrow.Decimal256Traits.CastFromBytes(v.Data) {
			if !v.IsNull(row) && !value.FitsInPrecision(decimal128.MaxPrecision) {
				t = vector.Int128
			}
		}
		return nil
	})
	return t, err
}

// The extension types that say only what kind of text or bytes a column holds. Their
// values equal those of a plain column when the bytes do.
const uuidMeaning, jsonMeaning = "arrow.uuid", "arrow.json"

// meaning returns what a field's annotations add to its type, such as that its integers
// count months, or "". It is compared, never understood.
func meaning(field arrow.Field) string {
	name, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
	parameters, _ := field.Metadata.GetValue(ipc.ExtensionMetadataKeyName)
	switch annotation := parquetfile.Annotation(field); {
	case name == uuidMeaning || name == jsonMeaning:
		return name
	case name == "" && (annotation == "uuid" || annotation == "json"):
		return "arrow." + annotation
	case name == "" && annotation != "":
		return "Parquet's " + annotation + " type"
	}
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(parameters)) == nil {
		parameters = compact.String()
	}
	return name + parameters
}

func sameMeaning(a, b arrow.Field) bool {
	first, second := meaning(a), meaning(b)
	return first == second || first+second == uuidMeaning || first+second == jsonMeaning
}

// describe words a field's type for a message.
func describe(field arrow.Field) string {
	if m := meaning(field); m != "" {
		return fmt.Sprintf("%.200s (stored as %s)", m, field.Type)
	}
	return field.Type.String()
}
