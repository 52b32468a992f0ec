package external

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/verify"
)

// A plainJoin is a join as an engine gets it, in a form that spares every adapter the same work.
//
// The columns have names of ours, since a user's could be SQL to one engine and a pattern to the
// next, and engines differ in what they call two columns of one name. No column is a dictionary or
// has metadata. The keys of a pair have one type, since few engines compare unlike types, and
// some of those round.
type plainJoin struct {
	columnar.Join
	fields [2][]arrow.Field
}

func newPlainJoin(j columnar.Join, schemas [2]*arrow.Schema) plainJoin {
	p := plainJoin{Join: columnar.Join{Kind: j.Kind, NullsEqual: j.NullsEqual}}
	for side, schema := range schemas {
		for i, field := range schema.Fields() {
			p.fields[side] = append(p.fields[side], arrow.Field{
				Name: fmt.Sprint(sideNames[side], "_", i), Type: verify.KeyType(field.Type, field.Type), Nullable: true,
			})
		}
	}
	var keys [][2]*arrow.Field
	for k, name := range j.LeftOn {
		l, r := schemas[left].FieldIndices(name)[0], schemas[right].FieldIndices(j.RightOn[k])[0]
		key := [2]*arrow.Field{&p.fields[left][l], &p.fields[right][r]}
		if name == j.RightOn[k] {
			key[left].Name = fmt.Sprint("key_", l)
			key[right].Name = key[left].Name
		}
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	for range keys { // A column that is in two pairs passes its type on.
		for _, key := range keys {
			if !arrow.TypeEqual(key[left].Type, key[right].Type) {
				key[left].Type = verify.KeyType(key[left].Type, key[right].Type)
				key[right].Type = key[left].Type
			}
		}
	}
	for _, key := range keys {
		p.LeftOn, p.RightOn = append(p.LeftOn, key[left].Name), append(p.RightOn, key[right].Name)
	}
	return p
}

// table returns one side's table in the plain form. It shares the buffers that need no change.
func (p plainJoin) table(side int, from *columnar.Table, threads int) (_ *columnar.Table, err error) {
	plain := &columnar.Table{Rows: from.Rows, Columns: slices.Clone(from.Columns)}
	for i, field := range p.fields[side] {
		column := &plain.Columns[i]
		if own := column.Field.Type; !arrow.TypeEqual(verify.KeyType(own, own), field.Type) {
			if *column, err = verify.Convert(*column, from.Rows, field.Type, threads); err != nil {
				return nil, exit.Errorf(exit.BadInput,
					"another engine gets both keys in one type, but the %s key %q %w; "+
						"save both in one type", sideNames[side], column.Field.Name, err)
			}
		}
		column.Field = field
	}
	return plain, nil
}

// leastRowBytes returns a bound from below on the size of a row of the result.
func (p plainJoin) leastRowBytes() (bytes int64) {
	schema, err := p.Schema(arrow.NewSchema(p.fields[left], nil), arrow.NewSchema(p.fields[right], nil))
	if err != nil {
		return 0
	}
	for _, field := range schema.Fields() {
		width, _ := columnar.Width(field.Type)
		bytes += int64(max(width, 0))
	}
	return bytes
}
