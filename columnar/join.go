package columnar

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/internal/joinkind"
)

// A Join describes an equality join of a left and a right table.
//
// Keys compare by exact value, whatever their types: integers with integers,
// decimals or floats; dates and timestamps of any unit; times; durations;
// booleans; strings, binaries and their dictionaries by their bytes. -0.0
// equals 0.0 and NaN equals NaN. A decimal against a float, or a timestamp with
// a zone against one without, is refused.
type Join struct {
	Kind Kind
	// LeftOn and RightOn name the key columns, pair by pair.
	LeftOn, RightOn []string
	// NullsEqual makes a null key match a null key. Otherwise it matches nothing.
	NullsEqual bool
}

// Schema gives the columns of the join's output, or says why the two tables
// cannot be joined.
//
// The left columns come first and then, except for [Semi] and [Anti], the
// right ones. A pair of keys with one name makes one column, of the left key's
// type; in a [Right] or [Outer] join, where it holds keys of both sides, of a
// type wide enough for both. Other names that clash get _x and _y.
func (j Join) Schema(left, right *arrow.Schema) (*arrow.Schema, error) {
	plan, err := j.plan([2][]arrow.Field{left.Fields(), right.Fields()})
	if err != nil {
		return nil, err
	}
	fields := make([]arrow.Field, len(plan.outputs))
	for i, output := range plan.outputs {
		fields[i] = output.field
	}
	return arrow.NewSchema(fields, nil), nil
}

// The two sides of a join, as indexes of the pairs that hold a thing for each.
const (
	leftSide  = joinkind.Left
	rightSide = joinkind.Right
)

// A joinPlan is a Join bound to two schemas.
type joinPlan struct {
	Join
	keeps   joinkind.Kind
	keys    []keyColumns // by side
	outputs []outputColumn
}

// absent stands for the source of an output column on a side that has none.
const absent = -1

type outputColumn struct {
	field  arrow.Field
	source [2]int // column on each side; a shared key has both
}

func (j Join) plan(fields [2][]arrow.Field) (*joinPlan, error) {
	switch {
	case int(j.Kind) >= len(joinkind.All):
		return nil, fmt.Errorf("unknown kind of join %s", j.Kind)
	case len(j.LeftOn) == 0 || len(j.LeftOn) != len(j.RightOn):
		return nil, fmt.Errorf("a join needs as many left keys as right keys, and at least one: got %d and %d",
			len(j.LeftOn), len(j.RightOn))
	}
	for side := range fields {
		for _, field := range fields[side] {
			if _, err := Width(field.Type); err != nil {
				return nil, fmt.Errorf("%scolumn %q: %w", tablePrefix(side, len(fields)), field.Name, err)
			}
		}
	}
	keys, err := bindKeys(fields[:], [][]string{j.LeftOn, j.RightOn}, j.NullsEqual)
	if err != nil {
		return nil, err
	}
	plan := &joinPlan{Join: j, keeps: joinkind.Of(j.Kind), keys: keys}
	return plan, plan.chooseOutputs(fields)
}

func (p *joinPlan) chooseOutputs(fields [2][]arrow.Field) error {
	p.outputs = make([]outputColumn, 0, len(fields[leftSide])+len(fields[rightSide]))
	for i, field := range fields[leftSide] {
		field.Nullable = field.Nullable || p.keeps.Unmatched[rightSide]
		p.outputs = append(p.outputs, outputColumn{field: field, source: [2]int{i, absent}})
	}
	if !p.keeps.Pairs {
		return nil
	}
	for i, field := range fields[rightSide] {
		shared := p.sharedKey(fields, i)
		if shared == absent {
			field.Nullable = field.Nullable || p.keeps.Unmatched[leftSide]
			p.outputs = append(p.outputs, outputColumn{field: field, source: [2]int{absent, i}})
			continue
		}
		output := &p.outputs[shared]
		output.source[rightSide] = i
		if p.keeps.Unmatched[rightSide] {
			common, err := commonType(output.field.Type, field.Type)
			if err != nil {
				return fmt.Errorf("key %q: %w", field.Name, err)
			}
			if !arrow.TypeEqual(output.field.Type, field.Type) || !output.field.Metadata.Equal(field.Metadata) {
				output.field.Metadata = arrow.Metadata{} // such as an enum's members, true of one side only
			}
			output.field.Type = common
		}
	}
	p.renameClashes(len(fields[leftSide]))
	return nil
}

// sharedKey returns the left key column that a right column is paired with and has the
// name of, or absent.
func (p *joinPlan) sharedKey(fields [2][]arrow.Field, right int) int {
	for k, column := range p.keys[rightSide].columns {
		left := p.keys[leftSide].columns[k]
		if column == right && fields[leftSide][left].Name == fields[rightSide][right].Name {
			return left
		}
	}
	return absent
}

// renameClashes adds _x and _y, again if need be, until the names differ. Every merge
// plans inside its timing, so the time must not grow with the square of the columns.
func (p *joinPlan) renameClashes(leftColumns int) {
	taken := make(map[string]int, len(p.outputs))
	onRight := map[string][]*outputColumn{}
	for i := range p.outputs {
		name := p.outputs[i].field.Name
		if taken[name]++; i >= leftColumns {
			onRight[name] = append(onRight[name], &p.outputs[i])
		}
	}
	rename := func(output *outputColumn, suffix string) {
		name := output.field.Name + suffix
		for taken[name] > 0 {
			name += suffix
		}
		taken[output.field.Name]--
		taken[name]++
		output.field.Name = name
	}
	for i := range p.outputs[:leftColumns] {
		name := p.outputs[i].field.Name
		if twins := onRight[name]; len(twins) > 0 {
			onRight[name] = twins[1:]
			rename(&p.outputs[i], "_x")
			rename(twins[0], "_y")
		}
	}
}

func (j Join) planTables(tables [2]*Table) (*joinPlan, error) {
	return j.plan([2][]arrow.Field{tables[leftSide].fields(), tables[rightSide].fields()})
}

// isExact reports whether equal words mean equal keys. A null that equals others has a word
// that a value may have too.
func (p *joinPlan) isExact(tables [2]*Table) bool {
	hasNulls := func(side int) bool { return p.keys[side].read(tables[side]).HasNulls() }
	return p.keys[leftSide].narrow && (!p.NullsEqual || !hasNulls(leftSide) && !hasNulls(rightSide))
}
