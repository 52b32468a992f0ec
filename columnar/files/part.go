package files

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/arrowfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/csvfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/text"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
	"github.com/shufflebench/shufflebench/internal/tablefiles"
)

// A reader is an opened file of any format. Its rows come in blocks: row
// groups, record batches, or all of a text file.
type reader interface {
	Fields() []arrow.Field
	Blocks() []int64
	Read(block int, columns []int, from, to int64) ([]vector.Vector, error)
	Measure(block int, columns []int, from, to int64) ([]vector.Size, error)
}

// A part is one file of a table. Its columns are the file's own, and then those that
// are stored in no row: a pandas index, and one for each name=value folder above it.
type part struct {
	path   string
	file   reader
	rows   int64
	fields []arrow.Field
	index  *nameIndex // of fields

	rangeIndex *rangeIndex
	// lostIndex names a RangeIndex that cannot be restored.
	lostIndex  string
	partitions []*partition
}

func openPart(f tablefiles.File, dialect Dialect, keys *nameIndex) (*part, error) {
	if err := tablefiles.RefuseForeign(f.Path); err != nil {
		return nil, err
	}
	p := &part{path: f.Path}
	err := p.guard(func() (err error) {
		switch f.Format {
		case tablefiles.Parquet:
			p.file, err = parquetfile.Open(f.Path)
		case tablefiles.Arrow:
			p.file, err = arrowfile.Open(f.Path)
		default:
			p.file, err = csvfile.Open(f.Path, csvfile.Dialect(dialect), keys.has)
		}
		if err != nil {
			return err
		}
		for _, rows := range p.file.Blocks() {
			if p.rows += rows; p.rows > mostRows || rows > mostRows {
				return errors.New("the file is damaged: it claims more rows than any holds")
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	p.fields = slices.Clone(p.file.Fields())
	p.addRangeIndex()
	p.addPartitions(f.Folders)
	return p, nil
}

// mostRows is few enough that the rows of a million files add up without overflow.
const mostRows = 1 << 43

// guard runs code that parses the file, and turns its error or panic into one
// line that names the file.
func (p *part) guard(parse func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			err = errors.New("the file is damaged: a length or position in it is out of range")
		default:
			err = fmt.Errorf("the file is damaged, or uses a feature that is not supported (%v)", cause)
		}
		if err != nil {
			err = tablefiles.PathError(p.path, err)
		}
	}()
	return parse()
}

func (p *part) names() []string {
	names := make([]string, len(p.fields))
	for i, field := range p.fields {
		names[i] = field.Name
	}
	return names
}

// text returns what is known of a column that is written as text, or nil for
// one whose type the file states.
func (p *part) text(position int) *text.Column {
	if h := p.partition(position); h != nil {
		return &h.values
	}
	if file, ok := p.file.(*csvfile.File); ok {
		return file.Values(position)
	}
	return nil
}

// field returns a column whose type the file states, with the order of its
// categories if it has such.
func (p *part) field(position int) (field arrow.Field, err error) {
	field = p.fields[position]
	file, ok := p.file.(interface {
		Dictionary(column int) (vector.Vector, error)
	})
	if !ok || !vector.HasCategories(field.Type) || p.rows == 0 {
		return field, nil
	}
	err = p.guard(func() error {
		categories, err := file.Dictionary(position)
		if err == nil {
			field = vector.WithCategories(field, categories)
		}
		return err
	})
	return field, err
}

// own returns those of the positions that are columns of the file itself.
func (p *part) own(positions []int) []int {
	return slices.DeleteFunc(slices.Clone(positions), func(position int) bool { return !p.isStored(position) })
}

func (p *part) isStored(position int) bool {
	return p.partition(position) == nil && (p.rangeIndex == nil || position != p.rangeIndex.position)
}

// read returns the columns at the given positions in a piece, as the file has them.
func (p *part) read(at piece, positions []int) ([]vector.Vector, error) {
	stored, err := p.file.Read(at.block, p.own(positions), at.from, at.to)
	if err != nil {
		return nil, err
	}
	vectors := make([]vector.Vector, len(positions))
	for i, position := range positions {
		switch h := p.partition(position); {
		case h != nil:
			vectors[i] = h.repeat(int(at.to - at.from))
		case p.isStored(position):
			vectors[i], stored = stored[0], stored[1:]
		default:
			vectors[i] = p.rangeIndex.values(at.firstRow+at.from, at.firstRow+at.to)
		}
	}
	return vectors, nil
}

// batches calls visit for what read would return of one column of a Parquet file. Each
// batch is valid until visit returns.
func (p *part) batches(at piece, position int, visit func(vector.Vector) error) error {
	if p.isStored(position) {
		return p.file.(*parquetfile.File).Scan(at.block, position, at.from, at.to, visit)
	}
	vectors, err := p.read(at, []int{position})
	if err != nil {
		return err
	}
	return visit(vectors[0])
}

// textBytes returns the length of the strings that read would, for each position. After
// an error the lengths are too low.
func (p *part) textBytes(at piece, positions []int) ([]int64, error) {
	var stored []vector.Size
	err := p.guard(func() (err error) {
		stored, err = p.file.Measure(at.block, p.own(positions), at.from, at.to)
		return err
	})
	lengths := make([]int64, len(positions))
	for i, position := range positions {
		if h := p.partition(position); h != nil && !h.null {
			lengths[i] = (at.to - at.from) * int64(len(h.value))
		} else if p.isStored(position) && len(stored) > 0 {
			lengths[i], stored = stored[0].Bytes, stored[1:]
		}
	}
	return lengths, err
}

// scan calls visit for all values of a stored column of fixed width, some at a time.
func (p *part) scan(position int, visit func(vector.Vector) error) error {
	return p.guard(func() error {
		for block, rows := range p.file.Blocks() {
			// Each step seeks from the block's start, so a large block takes large steps.
			for from, step := int64(0), min(max(1<<20, rows/16), 1<<24); from < rows; from += step {
				vectors, err := p.file.Read(block, []int{position}, from, min(from+step, rows))
				if err == nil {
					err = visit(vectors[0])
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// isAllNull reports whether a column whose type the file states has no value.
func (p *part) isAllNull(position int) (allNull bool, err error) {
	if !p.isStored(position) {
		return false, nil
	}
	err = p.guard(func() error {
		for block, rows := range p.file.Blocks() {
			for _, to := range []int64{min(rows, 1), rows} { // the first row usually tells
				if sizes, err := p.file.Measure(block, []int{position}, 0, to); err != nil || sizes[0].Values > 0 {
					return err
				}
			}
		}
		allNull = true
		return nil
	})
	return allNull, err
}
