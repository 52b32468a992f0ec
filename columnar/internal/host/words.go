package host

import (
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

//go:noinline
func widen[T int8 | int16 | int32 | int64 | uint32](words []uint64, values []byte, from int) {
	for i, value := range readAhead(as[T](values), from, len(words))[:len(words)] {
		words[i] = uint64(value)
	}
}

// hashes is [key.hash] for consecutive rows.
func (k *key) hashes(words []uint64, from int) {
	done := 0
	if vectors && k.Class == backend.Bytes && k.Width == 0 && len(k.values) >= 8 && len(words) > 0 {
		done = hashTextVectors(words, &k.offsets[from], k.values)
	}
	for i := done; i < len(words); i++ {
		words[i] = k.hash(words[i], from+i)
	}
}
