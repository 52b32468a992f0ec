package parquetfile

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// A batch ends at about batchRows rows or batchBytes bytes of values, so that it is still
// in the core's cache when it is converted and copied to its place.
const (
	batchRows  = 1 << 12
	batchBytes = 1 << 17
)

// A page is some rows of a data page.
type page struct {
	values
	rows int
	// levels has a 0 for each null and a 1 for each value. It is nil if no row is null.
	levels []uint32
}

// skipRows passes over n rows, and returns their size.
func (p *page) skipRows(n int) vector.Size {
	present := n
	if p.levels != nil {
		present = countValues(take(&p.levels, n))
	}
	p.rows -= n
	return vector.Size{Values: int64(present), Bytes: p.skip(present)}
}

func countValues(levels []uint32) (n int) {
	for _, level := range levels {
		n += int(level)
	}
	return n
}

// appendRun moves one null to out, or up to batchRows values as [values.appendTo] does.
func (p *page) appendRun(out *vector.Vector, limit int) {
	n := min(p.rows, batchRows)
	if p.levels != nil {
		if null := slices.Index(p.levels[:n], 0); null >= 0 {
			n = null
		}
	}
	if n == 0 {
		out.AppendNull()
		n = 1
	} else if n = p.appendTo(out, n, limit); out.Null != nil {
		out.Null = append(out.Null, make([]bool, n)...)
	}
	if p.rows -= n; p.levels != nil {
		p.levels = p.levels[n:]
	}
}

// measure returns the size of rows [from, to), and holds one page at a time.
func (c *chunk) measure(from, to int64) (size vector.Size, err error) {
	err = c.walk(from, to, func(p page) error {
		more := p.skipRows(p.rows)
		size.Values, size.Bytes = size.Values+more.Values, size.Bytes+more.Bytes
		return nil
	})
	return size, err
}

// read returns rows [from, to) in their physical type. Strings take textBytes in all.
func (c *chunk) read(from, to, textBytes int64) (vector.Vector, error) {
	width := c.decoder.width
	rows := int(min(to-from, int64(vector.MostReserved/max(width, 8))))
	var out vector.Vector
	if width == vector.Variable {
		out = vector.NewText(rows, textBytes)
	} else {
		out = vector.New(width, rows)
	}
	err := c.walk(from, to, func(p page) error {
		for p.rows > 0 {
			p.appendRun(&out, noLimit)
		}
		return nil
	})
	return out, err
}

// scan calls visit for rows [from, to) in their physical type, a batch at a time. The
// batches share their memory.
func (c *chunk) scan(from, to int64, visit func(batch vector.Vector) error) error {
	batch := &c.batch
	return c.walk(from, to, func(p page) error {
		for p.rows > 0 {
			batch.Reset(c.decoder.width)
			for full := max(p.rows-batchRows, 0); p.rows > full && len(batch.Data) < batchBytes; {
				p.appendRun(batch, batchBytes)
			}
			if err := visit(*batch); err != nil {
				return err
			}
		}
		return nil
	})
}
