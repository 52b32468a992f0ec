package columnar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/dustin/go-humanize"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// keyColumns says how to read one table's keys, so that they compare with those of
// the tables that it was bound with.
type keyColumns struct {
	columns    []int
	codings    []backend.Coding
	nullsEqual bool
	// narrow is whether there is one key, whose values one 64-bit word tells apart.
	narrow bool
}

// bindKeys finds each table's key columns, which on names, and how to compare them.
func bindKeys(tables [][]arrow.Field, on [][]string, nullsEqual bool) ([]keyColumns, error) {
	differs := func(names []string) bool { return len(names) != len(on[0]) }
	if len(on) != len(tables) || len(on) == 0 || len(on[0]) == 0 || slices.ContainsFunc(on, differs) {
		return nil, fmt.Errorf("each table needs as many keys as the others, and at least one: got %q for %d tables",
			on, len(tables))
	}
	bound := make([]keyColumns, len(tables))
	for k := range on[0] {
		keys := make([]arrow.Field, len(tables))
		for i, fields := range tables {
			column, err := findColumn(fields, on[i][k])
			if err != nil {
				return nil, fmt.Errorf("the %stable %w", tablePrefix(i, len(tables)), err)
			}
			keys[i], bound[i].columns = fields[column], append(bound[i].columns, column)
		}
		if err := checkKeyTypes(keys); err != nil {
			return nil, err
		}
		codings, narrow := commonCodings(keys)
		for i := range bound {
			bound[i].codings = append(bound[i].codings, codings[i])
			bound[i].nullsEqual, bound[i].narrow = nullsEqual, narrow && k == 0
		}
	}
	return bound, nil
}

// checkKeyTypes refuses key columns, one of each table, unless every two can be compared.
func checkKeyTypes(keys []arrow.Field) error {
	name := func(i int) string {
		return fmt.Sprintf("%skey %q (%s)", tablePrefix(i, len(keys)), keys[i].Name, keys[i].Type)
	}
	for j := range keys {
		for i := range j {
			if err := checkComparable(keys[i].Type, keys[j].Type); err != nil {
				return fmt.Errorf("%s cannot be compared with %s: %w", name(i), name(j), err)
			}
		}
	}
	if err := checkComparable(keys[0].Type, keys[0].Type); err != nil { // which a lone table has not met
		return fmt.Errorf("%s: %w", name(0), err)
	}
	return nil
}

// tablePrefix is the word, and a space, that tells one of n tables from the others.
func tablePrefix(i, n int) string {
	switch n {
	case 1:
		return ""
	case 2:
		return [2]string{"left ", "right "}[i]
	}
	return humanize.Ordinal(i+1) + " "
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

// read gives a table's key columns as the engines take them.
func (k keyColumns) read(table *Table) backend.Keys {
	keys := backend.Keys{Rows: table.Rows, NullsEqual: k.nullsEqual, Narrow: k.narrow}
	for i, column := range k.columns {
		keys.Columns = append(keys.Columns, table.Columns[column].key(k.codings[i]))
	}
	return keys
}

func (c *Column) key(coding backend.Coding) backend.Key {
	return backend.Key{Coding: coding, Validity: c.Validity, Offsets: c.Offsets, Values: c.Values}
}
