package files

import (
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/arrowfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/csvfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/text"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// A reader is an opened file of any format. Its rows come in blocks: row
// groups, record batches, or all of a text file.
type reader interface {
	Fields() []arrow.Field
	Blocks() []int64
	Read(block int, columns []int, from, to int64) ([]vector.Vector, error)
	TextBytes(column int) int64
}

// A part is one file of a table. Its columns are the file's own, then one for
// each name=value folder above it.
type part struct {
	path       string
	file       reader
	fields     []arrow.Field
	partitions []*partition
}

// A partition is the value that a Hive folder gives to every row below it.
type partition struct {
	value  string
	null   bool
	values text.Column
}

func openPart(l listed, keys []string) (*part, error) {
	kind, err := recognise(l.path)
	if err != nil {
		return nil, err
	}
	if err := refuseForeign(l.path); err != nil {
		return nil, err
	}
	p := &part{path: l.path}
	err = p.guard(func() (err error) {
		switch kind {
		case parquetFormat:
			p.file, err = parquetfile.Open(l.path)
		case arrowFormat:
			p.file, err = arrowfile.Open(l.path)
		default:
			p.file, err = csvfile.Open(l.path, func(name string) bool { return len(matches(keys, name)) > 0 })
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	p.fields = slices.Clone(p.file.Fields())
	for _, folder := range l.folders {
		p.addPartition(folder)
	}
	return p, nil
}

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
		if err != nil && strings.ContainsAny(err.Error(), "\r\n") {
			err = errors.New(strings.Join(strings.Fields(err.Error()), " "))
		}
		if err != nil {
			err = pathError(p.path, err)
		}
	}()
	return parse()
}

// addPartition adds the column that a name=value folder stands for, unless the
// file has that column itself.
func (p *part) addPartition(folder string) {
	name, value, ok := strings.Cut(folder, "=")
	if name = unescape(name); !ok || name == "" || len(matches(p.names(), name)) > 0 {
		return
	}
	h := &partition{value: unescape(value), null: value == "__HIVE_DEFAULT_PARTITION__" || value == "NULL"}
	if !h.null {
		h.values.Observe([]byte(h.value), 0)
		text.Settle([]*text.Column{&h.values}, false)
	}
	p.fields = append(p.fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.String})
	p.partitions = append(p.partitions, h)
}

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

func (p *part) names() []string {
	names := make([]string, len(p.fields))
	for i, field := range p.fields {
		names[i] = field.Name
	}
	return names
}

func (p *part) rows() int64 {
	var rows int64
	for _, block := range p.file.Blocks() {
		rows += block
	}
	return rows
}

// partition returns the folder that a column comes from, or nil.
func (p *part) partition(position int) *partition {
	if i := position - (len(p.fields) - len(p.partitions)); i >= 0 {
		return p.partitions[i]
	}
	return nil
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

func (p *part) textBytes(position int) (n int64) {
	if h := p.partition(position); h != nil {
		return p.rows() * int64(len(h.value))
	}
	_ = p.guard(func() error { // Read reports a damaged file
		n = p.file.TextBytes(position)
		return nil
	})
	return n
}

// field returns a column whose type the file states, with the order of its
// categories if it has such.
func (p *part) field(position int) (field arrow.Field, err error) {
	field = p.fields[position]
	file, ok := p.file.(interface {
		Dictionary(column int) (vector.Vector, error)
	})
	if !ok || !vector.HasCategories(field.Type) || p.rows() == 0 {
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

func (p *part) notes() (notes []string) {
	if file, ok := p.file.(*csvfile.File); ok {
		for _, note := range file.Notes() {
			notes = append(notes, p.path+": "+note)
		}
	}
	return notes
}

// read returns rows [from, to) of one block, for the columns at the given
// positions, as the file has them.
func (p *part) read(block int, positions []int, from, to int64) ([]vector.Vector, error) {
	own := slices.DeleteFunc(slices.Clone(positions), func(position int) bool { return p.partition(position) != nil })
	vectors, err := p.file.Read(block, own, from, to)
	if err != nil {
		return nil, err
	}
	for i, position := range positions {
		if h := p.partition(position); h != nil {
			vectors = slices.Insert(vectors, i, h.repeat(int(to-from)))
		}
	}
	return vectors, nil
}

func (h *partition) repeat(rows int) vector.Vector {
	if h.null {
		return vector.Nulls(vector.Variable, rows)
	}
	v, value := vector.New(vector.Variable, rows), []byte(h.value)
	for range rows {
		v.Append(value)
	}
	return v
}
