package files

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/csvfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// pandas stores a frame's index as a column, unless it is a range: then only its bounds
// go into the file's metadata. So one part of a table may have a column that the next lacks.

// unnamedIndex matches what pandas and Dask call an index that has no name.
var unnamedIndex = regexp.MustCompile(`^__(index_level_\d+|null_dask_index)__$`)

// A rangeIndex is a RangeIndex that has a name.
type rangeIndex struct {
	Kind, Name        string
	Start, Stop, Step int64
	position          int // among the part's columns
}

// addRangeIndex adds the column that such an index stands for.
func (p *part) addRangeIndex() {
	file, ok := p.file.(interface{ Property(key string) string })
	if !ok {
		return
	}
	var frame struct {
		Indexes []rangeIndex `json:"index_columns"`
	}
	// An index that is stored as a column is described by a string, and fails here.
	if json.Unmarshal([]byte(file.Property("pandas")), &frame) != nil || len(frame.Indexes) != 1 {
		return
	}
	switch index := &frame.Indexes[0]; {
	case index.Kind != "range" || index.Name == "" || newNameIndex(p.names()...).has(index.Name):
	case index.len() != p.rows: // the bounds are those of a frame that was then split
		p.lostIndex = index.Name
	default:
		p.rangeIndex, index.position = index, len(p.fields)
		p.fields = append(p.fields, arrow.Field{Name: index.Name, Type: arrow.PrimitiveTypes.Int64})
	}
}

func (r *rangeIndex) len() int64 {
	switch {
	case r.Step > 0 && r.Stop > r.Start:
		return (r.Stop-r.Start-1)/r.Step + 1
	case r.Step < 0 && r.Stop < r.Start:
		return (r.Stop-r.Start+1)/r.Step + 1
	}
	return 0
}

// values returns rows [from, to) of the part.
func (r *rangeIndex) values(from, to int64) vector.Vector {
	values := make([]int64, to-from)
	for i := range values {
		values[i] = r.Start + (from+int64(i))*r.Step
	}
	return vector.Vector{Width: arrow.Int64SizeBytes, Data: arrow.Int64Traits.CastToBytes(values)}
}

// isDispensable reports whether a column of p is left out unless it is asked for: a
// range index, an unnamed index that other parts lack, or what may be only the separator
// at the end of each line.
func (s *Source) isDispensable(p *part, position int) bool {
	name := p.fields[position].Name
	switch file, isText := p.file.(*csvfile.File); {
	case p.partition(position) != nil:
		return false
	case isText:
		return file.IsOptional(position)
	case unnamedIndex.MatchString(name):
		// If all parts had it, the first would have settled that.
		return p != s.parts[0] || slices.ContainsFunc(s.parts, func(other *part) bool { return !other.index.has(name) })
	}
	return !p.isStored(position)
}
