package verify

import (
	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// keyColumns returns, for each side, columns that hash alike exactly when the
// keys are equal in value. The tables are in host memory.
func (l *layout) keyColumns(tables [2]rows, threads int) (keys [2][]column) {
	for _, pair := range l.keys {
		for side, table := range tables {
			own, other := l.inputs[side][pair[side]].Type, l.inputs[1-side][pair[1-side]].Type
			common := commonForm(table.columns[pair[side]], table.count, stored(own), stored(other), threads)
			keys[side] = append(keys[side], common...)
		}
	}
	return keys
}

// commonForm converts a key column of type own to the form that it shares with
// a column of type other.
func commonForm(c column, rows int64, own, other arrow.DataType, threads int) []column {
	floating := arrow.IsFloating(own.ID()) || arrow.IsFloating(other.ID())
	mine, counts := counterOf(own)
	theirs, otherCounts := counterOf(other)
	switch {
	case floating && c.width == allNull:
		return []column{c, c}
	case floating:
		value, rest, _ := toFloat(c, rows, own, threads)
		return []column{value, rest}
	case c.width == allNull || arrow.TypeEqual(own, other):
	case counts && otherCounts:
		unit := mine.unit
		if theirs.unit.Cmp(unit) < 0 {
			unit = theirs.unit
		}
		common := counter{width: 8 * max(mine.words(unit), theirs.words(unit)), unit: unit}
		c, _ = rescale(c, rows, mine, common, threads)
	case own.ID() == arrow.FIXED_SIZE_BINARY:
		c = withOffsets(c, rows)
	}
	return []column{c}
}

// withOffsets gives fixed-size binaries the layout of the other strings.
func withOffsets(c column, rows int64) column {
	c.offsets = newBuffer(8 * (rows + 1))
	offsets := memory.View[int64](c.offsets)
	for row := range offsets {
		offsets[row] = int64(row) * int64(c.width)
	}
	c.width = columnar.Variable
	return c
}

// hasNull reports whether any of a row's keys is null.
func hasNull(keys []column, row int64) bool {
	for i := range keys {
		if keys[i].width == allNull || isNull(keys[i].validity.Bytes(), row) {
			return true
		}
	}
	return false
}
