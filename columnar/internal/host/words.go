package host

import (
	"bytes"
	"encoding/binary"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// Words implements [backend.Backend].
func (b *Backend) Words(keys backend.Keys, out backend.Words) error {
	columns, words, valid := viewKeys(keys), memory.View[uint64](out.Values), out.Valid.Bytes()
	b.split(keys.Rows, func(_, from, to int) {
		for row := from; row < to; row += batchRows {
			makeWords(words[row:min(row+batchRows, to)], columns, keys.Narrow, row)
		}
		for at := (from + 7) / 8; len(valid) > 0 && at < (to+7)/8; at++ {
			valid[at] = 0xff
			for c := range columns {
				if len(columns[c].validity) > 0 {
					valid[at] &= columns[c].validity[at]
				}
			}
		}
	})
	return nil
}

// makeWords fills words with those of the rows from row from on. It works a column at a time,
// as if there were no nulls, and then makes anew the words of the rows that have one.
func makeWords(words []uint64, columns []key, narrow bool, from int) {
	if narrow {
		columns[0].lows(words, from)
	} else {
		clear(words)
		for c := range columns {
			columns[c].hashes(words, from)
		}
	}
	for c := range columns {
		eachZero(columns[c].validity, from, from+len(words), func(row int) {
			words[row-from] = wordOf(columns, narrow, row)
		})
	}
}

// wordOf gives one row's word.
func wordOf(columns []key, narrow bool, row int) (word uint64) {
	for c := range columns {
		switch column := &columns[c]; {
		case column.null(row):
			word = backend.Mix(word ^ backend.NullWord)
		case narrow:
			word = column.low(row)
		default:
			word = column.hash(word, row)
		}
	}
	return word
}

// prefetch starts the values of a batch of rows on their way into the cache.
func (k *key) prefetch(room *spool, rows []uint32) {
	if k.Width > 0 {
		prefetchRows(&k.values[0], k.Width, rows)
	} else if k.Class == backend.Bytes {
		strings := as[extent](room[:])[:len(rows)]
		locate(strings, k.offsets, rows)
		for _, s := range strings {
			prefetch(k.values[s.start():][:s.length()])
		}
	}
}

// lows is [key.low] for consecutive rows.
func (k *key) lows(words []uint64, from int) {
	switch k.Coding {
	case backend.Coding{Class: backend.Signed, Width: 8}:
		widen[int64](words, k.values, from)
	case backend.Coding{Class: backend.Signed, Width: 4}:
		widen[int32](words, k.values, from)
	case backend.Coding{Class: backend.Signed, Width: 2}:
		widen[int16](words, k.values, from)
	case backend.Coding{Class: backend.Signed, Width: 1}:
		widen[int8](words, k.values, from)
	case backend.Coding{Class: backend.Unsigned, Width: 4}:
		widen[uint32](words, k.values, from)
	default:
		for i := range words {
			words[i] = k.low(from + i)
		}
	}
}

func widen[T int8 | int16 | int32 | int64 | uint32](words []uint64, values []byte, from int) {
	for i, value := range as[T](values)[from:][:len(words)] {
		words[i] = uint64(value)
	}
}

// hashes is [key.hash] for consecutive rows.
func (k *key) hashes(words []uint64, from int) {
	if k.Class != backend.Bytes || k.Width > 0 {
		for i, word := range words {
			words[i] = k.hash(word, from+i)
		}
		return
	}
	values, at := k.values, k.offsets[from]
	for i, end := range k.offsets[from+1:][:len(words)] {
		if end+8 > int64(len(values)) {
			words[i], at = k.hash(words[i], from+i), end
			continue
		}
		h := words[i] + uint64(end-at)*backend.NullWord
		for ; at+8 <= end; at += 8 {
			h = backend.Mix(h ^ binary.LittleEndian.Uint64(values[at:at+8]))
		}
		tail := binary.LittleEndian.Uint64(values[at:at+8]) & (1<<((end-at)&7*8) - 1)
		words[i], at = backend.Mix(h^tail), end
	}
}

// differing takes pairs of rows with equal words, and lists the indexes of those whose keys differ.
func differing(list []uint32, room *spool, a []key, aRows []uint32, b []key, bRows []uint32) []uint32 {
	list, x, y := list[:0], &a[0], &b[0]
	if len(a) > 1 || x.Class != backend.Bytes || x.Width+y.Width > 0 {
		for i, row := range aRows {
			if !equal(a, int(row), b, int(bRows[i])) {
				list = append(list, uint32(i))
			}
		}
		return list
	}
	strings, nulls := as[extent](room[:]), len(x.validity)+len(y.validity) > 0
	for from, step := 0, len(strings)/2; from < len(aRows); from += step {
		n := min(step, len(aRows)-from)
		xs, ys := strings[:n], strings[step:][:n]
		locate(xs, x.offsets, aRows[from:][:n])
		locate(ys, y.offsets, bRows[from:][:n])
		for i, s := range xs {
			// Mix is one to one. So strings with equal words and lengths that agree in their
			// whole 8-byte pieces agree in the rest too, and those below 8 bytes need not be read.
			same := s.length() == ys[i].length()
			switch whole := s.length() &^ 7; {
			case s.length() == longString || nulls && (x.null(int(aRows[from+i])) || y.null(int(bRows[from+i]))):
				same = equal(a, int(aRows[from+i]), b, int(bRows[from+i]))
			case same && whole == 8:
				same = binary.LittleEndian.Uint64(x.values[s.start():]) == binary.LittleEndian.Uint64(y.values[ys[i].start():])
			case same && whole > 8:
				same = bytes.Equal(x.values[s.start():][:whole], y.values[ys[i].start():][:whole])
			}
			if !same {
				list = append(list, uint32(from+i))
			}
		}
	}
	return list
}
