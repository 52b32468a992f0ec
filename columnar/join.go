package columnar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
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
	leftSide = iota
	rightSide
)

var sideNames = [2]string{"left", "right"}

// A joinPlan is a Join bound to two schemas.
type joinPlan struct {
	Join
	keys    []keyPair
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
	case j.Kind > Anti:
		return nil, fmt.Errorf("unknown kind of join %s", j.Kind)
	case len(j.LeftOn) == 0 || len(j.LeftOn) != len(j.RightOn):
		return nil, fmt.Errorf("a join needs as many left keys as right keys, and at least one: got %d and %d", len(j.LeftOn), len(j.RightOn))
	}
	for side := range fields {
		for _, field := range fields[side] {
			if _, err := Width(field.Type); err != nil {
				return nil, fmt.Errorf("%s column %q: %w", sideNames[side], field.Name, err)
			}
		}
	}
	plan := &joinPlan{Join: j}
	for k := range j.LeftOn {
		var columns [2]int
		for side, name := range [2]string{j.LeftOn[k], j.RightOn[k]} {
			var err error
			if columns[side], err = findColumn(fields[side], name); err != nil {
				return nil, fmt.Errorf("the %s table %w", sideNames[side], err)
			}
		}
		left, right := fields[leftSide][columns[leftSide]], fields[rightSide][columns[rightSide]]
		pair, err := compareAs(left.Type, right.Type)
		if err != nil {
			return nil, fmt.Errorf("left key %q (%s) cannot be compared with right key %q (%s): %w", left.Name, left.Type, right.Name, right.Type, err)
		}
		pair.columns = columns
		plan.keys = append(plan.keys, pair)
	}
	return plan, plan.chooseOutputs(fields)
}

func findColumn(fields []arrow.Field, name string) (int, error) {
	named := func(field arrow.Field) bool { return field.Name == name }
	index := slices.IndexFunc(fields, named)
	if index < 0 {
		names := make([]string, len(fields))
		for i, field := range fields {
			names[i] = strconv.Quote(field.Name)
		}
		return 0, fmt.Errorf("has no column %q: its columns are %s", name, strings.Join(names, ", "))
	}
	if slices.ContainsFunc(fields[index+1:], named) {
		return 0, fmt.Errorf("has several columns named %q: rename all but the key", name)
	}
	return index, nil
}

func (p *joinPlan) chooseOutputs(fields [2][]arrow.Field) error {
	p.outputs = make([]outputColumn, 0, len(fields[leftSide])+len(fields[rightSide]))
	for i, field := range fields[leftSide] {
		field.Nullable = field.Nullable || p.Kind.keepsRight()
		p.outputs = append(p.outputs, outputColumn{field, [2]int{i, absent}})
	}
	if !p.Kind.pairs() {
		return nil
	}
	for i, field := range fields[rightSide] {
		shared := slices.IndexFunc(p.keys, func(key keyPair) bool {
			return key.columns[rightSide] == i && fields[leftSide][key.columns[leftSide]].Name == field.Name
		})
		if shared < 0 {
			field.Nullable = field.Nullable || p.Kind.keepsLeft()
			p.outputs = append(p.outputs, outputColumn{field, [2]int{absent, i}})
			continue
		}
		output := &p.outputs[p.keys[shared].columns[leftSide]]
		output.source[rightSide] = i
		if p.Kind.keepsRight() {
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
