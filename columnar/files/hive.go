package files

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/text"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// hiveNull is how most writers name the folder of a null. DuckDB has also used NULL.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// A partition is the value that a Hive folder gives to every row below it.
type partition struct {
	value  string
	null   bool
	values text.Column
}

// addPartitions adds the columns that name=value folders stand for, unless the
// file has them itself.
func (p *part) addPartitions(folders []string) {
	if len(folders) == 0 {
		return
	}
	taken := newNameIndex(p.names()...)
	for _, folder := range folders {
		name, value, ok := strings.Cut(folder, "=")
		if name = unescape(name); !ok || name == "" || taken.has(name) {
			continue
		}
		h := &partition{value: unescape(value), null: value == hiveNull || value == "NULL"}
		if !h.null {
			h.observe()
		}
		taken.add(name)
		p.fields = append(p.fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.String})
		p.partitions = append(p.partitions, h)
	}
}

func (h *partition) observe() {
	h.values.Observe([]byte(h.value), 0)
	text.Settle([]*text.Column{&h.values}, false)
}

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

// partition returns the folder that a column comes from, or nil.
func (p *part) partition(position int) *partition {
	if i := position - (len(p.fields) - len(p.partitions)); i >= 0 {
		return p.partitions[i]
	}
	return nil
}

func (h *partition) repeat(rows int) vector.Vector {
	if h.null {
		return vector.Nulls(vector.Variable, rows)
	}
	v, value := vector.NewText(rows, int64(rows*len(h.value))), []byte(h.value)
	for range rows {
		v.Append(value)
	}
	return v
}

// folders returns the partitions that a column's values come from, if any.
func (s *Source) folders(c *column) (all []*partition) {
	for i, p := range s.parts {
		if h := p.partition(c.positions[i]); h != nil {
			all = append(all, h)
		}
	}
	return all
}

// tellNullsApart makes NULL a word in a table that has the other name for a null too.
func (s *Source) tellNullsApart(c *column) {
	folders := s.folders(c)
	if !slices.ContainsFunc(folders, func(h *partition) bool { return h.value == hiveNull }) {
		return
	}
	for _, h := range folders {
		if h.null && h.value != hiveNull {
			h.null = false
			h.observe()
		}
	}
}

// confusion names two folders that type t would give one value, such as 1.1 and 1.10,
// or returns "". The writer made two because their values differ.
func (s *Source) confusion(c *column, t arrow.DataType) string {
	type parsed struct {
		bytes string
		null  bool
	}
	spellings := map[parsed]string{}
	for _, h := range s.folders(c) {
		v, err := h.values.Parse(h.repeat(1), t)
		if err != nil {
			continue // Read reports it
		}
		value := parsed{bytes: string(v.At(0)), null: v.IsNull(0)}
		if other, seen := spellings[value]; seen && other != h.value {
			return fmt.Sprintf("the folders for %q and %q, which would be one value as %s", other, h.value, t)
		}
		spellings[value] = h.value
	}
	return ""
}
