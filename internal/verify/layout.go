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
	kind   columnar.Kind
	inputs [2][]arrow.Field
	output []arrow.Field
	keys   [][2]int // the left and right column of each pair of keys
	shared [][2]int // the pairs that make one output column
	// rightOutputs lists the right columns that follow the left ones in the output.
	rightOutputs []int
}

func newLayout(join columnar.Join, left, right *arrow.Schema) (layout, error) {
	output, err := join.Schema(left, right)
	if err != nil {
		return layout{}, exit.Wrap(exit.BadInput, err)
	}
	l := layout{kind: join.Kind, inputs: [2][]arrow.Field{left.Fields(), right.Fields()}, output: output.Fields()}
	for i, name := range join.LeftOn {
		pair := [2]int{left.FieldIndices(name)[0], right.FieldIndices(join.RightOn[i])[0]}
		l.keys = append(l.keys, pair)
		if name == join.RightOn[i] && !slices.Contains(l.shared, pair) {
			l.shared = append(l.shared, pair)
		}
	}
	if join.Kind == columnar.Semi || join.Kind == columnar.Anti {
		return l, nil
	}
	for i := range right.NumFields() {
		if !slices.ContainsFunc(l.shared, func(pair [2]int) bool { return pair[rightSide] == i }) {
			l.rightOutputs = append(l.rightOutputs, i)
		}
	}
	return l, nil
}

// keepsLone reports whether the output holds a side's rows that have no partner.
func (l *layout) keepsLone(side datagen.Side) bool {
	if side == leftSide {
		return l.kind == columnar.Left || l.kind == columnar.Outer || l.kind == columnar.Anti
	}
	return l.kind == columnar.Right || l.kind == columnar.Outer
}

// widensToFloat reports whether a shared key's values are converted to float64.
// Those hash by value, since processors differ in the NaN that they make.
func (l *layout) widensToFloat(pair [2]int) bool {
	return l.keepsLone(rightSide) && l.output[pair[leftSide]].Type.ID() == arrow.FLOAT64 &&
		!arrow.TypeEqual(l.inputs[leftSide][pair[leftSide]].Type, l.inputs[rightSide][pair[rightSide]].Type)
}

// asOutput splits an output table's columns between h and g.
func (l *layout) asOutput(output rows) product {
	for _, pair := range l.shared {
		if l.widensToFloat(pair) {
			output.columns[pair[leftSide]].width = byValue
		}
	}
	split := len(l.inputs[leftSide])
	return product{output.count, [2][]column{output.columns[:split], output.columns[split:]}}
}

// alone returns the output rows that a side's rows make with no partner. Keys
// that the output widens must be in host memory.
func (l *layout) alone(side datagen.Side, input rows, threads int) (product, error) {
	output := rows{input.count, make([]column, len(l.inputs[leftSide])+len(l.rightOutputs))}
	if side == leftSide {
		copy(output.columns, input.columns)
	} else {
		for i, source := range l.rightOutputs {
			output.columns[len(l.inputs[leftSide])+i] = input.columns[source]
		}
	}
	if !l.keepsLone(rightSide) {
		return l.asOutput(output), nil
	}
	for _, pair := range l.shared {
		from, to := l.inputs[side][pair[side]], l.output[pair[leftSide]]
		converted, exact := widen(input.columns[pair[side]], input.count, from.Type, to.Type, threads)
		// A value that does not fit has no partner, so it matters only if such rows are kept.
		if !exact && l.keepsLone(side) {
			return product{}, exit.Errorf(exit.BadInput,
				"the %s key %q (%s) has a value that the output's column (%s) cannot hold exactly: give both sides one type, or the keys different names",
				sideNames[side], from.Name, from.Type, to.Type)
		}
		output.columns[pair[leftSide]] = converted
	}
	return l.asOutput(output), nil
}
