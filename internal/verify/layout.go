package verify

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// A layout says where each input column goes in the output.
//
// A key that has one name on both sides is one output column, and counts as a
// left column. A right row's key therefore shows in the output only when the
// row has no partner.
type layout struct {
	keeps  keeps
	inputs [][]arrow.Field // of one table or two
	keys   [][2]int        // the left and right column of each pair of keys; a single table's pair with themselves

	// The rest is zero if there is no output.
	output []arrow.Field
	split  int      // how many of those are left columns
	shared [][2]int // the pairs of keys that make one output column
	// rightOutputs lists the right columns that follow the left ones in the output.
	rightOutputs []int
}

func newLayout(job Job, inputs []*columnar.Table) (l layout, err error) {
	if err := job.validate(len(inputs)); err != nil {
		return l, err
	}
	l.keeps, l.keys = kinds[job.Join.Kind], make([][2]int, len(job.Join.LeftOn))
	for side, table := range inputs {
		schema := table.Schema()
		l.inputs = append(l.inputs, schema.Fields())
		for k, name := range [2][]string{job.Join.LeftOn, job.Join.RightOn}[side] {
			found := schema.FieldIndices(name)
			if len(found) != 1 {
				return l, exit.Errorf(exit.BadInput, "the %s has %d columns named %q, and a key needs one",
					tableName(side, len(inputs)), len(found), name)
			}
			l.keys[k][side], l.keys[k][rightSide] = found[0], found[0]
		}
	}
	if job.ShuffleOnly {
		return l, nil
	}
	for k, pair := range l.keys {
		if job.Join.LeftOn[k] == job.Join.RightOn[k] && !slices.Contains(l.shared, pair) {
			l.shared = append(l.shared, pair)
		}
	}
	for i := range l.inputs[rightSide] {
		if l.keeps.pairs && !slices.ContainsFunc(l.shared, func(pair [2]int) bool { return pair[rightSide] == i }) {
			l.rightOutputs = append(l.rightOutputs, i)
		}
	}
	l.split = len(l.inputs[leftSide])
	l.output = l.outputFields()
	return l, nil
}

// keyTypes returns the types of a pair of keys.
func (l *layout) keyTypes(pair [2]int) (left, right arrow.DataType) {
	return l.inputs[leftSide][pair[leftSide]].Type, l.inputs[len(l.inputs)-1][pair[rightSide]].Type
}

// keyRules returns how a table's keys make the word that places a row.
func (l *layout) keyRules(side int) (rules []keyRule) {
	for _, pair := range l.keys {
		own, other := l.keyTypes(pair)
		if side == int(rightSide) {
			own, other = other, own
		}
		rule := newKeyRule(pair[side], own, other)
		rule.direct = rule.direct && len(l.keys) == 1
		rules = append(rules, rule)
	}
	return rules
}

// widensToFloat reports whether a shared key's values are converted to float64.
// Those hash by value, since processors differ in the NaN that they make.
func (l *layout) widensToFloat(pair [2]int) bool {
	return l.keeps.lone[rightSide] && l.output[pair[leftSide]].Type.ID() == arrow.FLOAT64 &&
		!arrow.TypeEqual(l.keyTypes(pair))
}

// asOutput splits an output table's columns between h and g.
func (l *layout) asOutput(output rows) product {
	for _, pair := range l.shared {
		if l.widensToFloat(pair) {
			output.columns[pair[leftSide]].width = byValue
		}
	}
	return product{output.count, [2][]column{output.columns[:l.split], output.columns[l.split:]}}
}

// alone returns the output rows that a side's rows make with no partner. Keys
// that the output widens must be in host memory.
func (l *layout) alone(side datagen.Side, input rows, threads int) (product, error) {
	output := rows{input.count, make([]column, len(l.output))}
	if side == leftSide {
		copy(output.columns, input.columns)
	} else {
		for i, source := range l.rightOutputs {
			output.columns[l.split+i] = input.columns[source]
		}
	}
	if !l.keeps.lone[rightSide] {
		return l.asOutput(output), nil
	}
	for _, pair := range l.shared {
		from, to := l.inputs[side][pair[side]], l.output[pair[leftSide]]
		converted, exact := widen(input.columns[pair[side]], input.count, from.Type, to.Type, threads)
		// A value that does not fit has no partner, so it matters only if such rows are kept.
		if !exact && l.keeps.lone[side] {
			return product{}, exit.Errorf(exit.BadInput,
				"the %s key %q (%s) has a value that the output's column (%s) cannot hold exactly: "+
					"give both sides one type, or the keys different names",
				sideNames[side], from.Name, from.Type, to.Type)
		}
		output.columns[pair[leftSide]] = converted
	}
	return l.asOutput(output), nil
}
