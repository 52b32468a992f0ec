package host

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A key is a key column as slices. keys.cuh gives the same words.
type key struct {
	backend.Coding
	validity, values []byte
	offsets          []int64
}

func viewKey(k backend.Key) key {
	return key{
		Coding: k.Coding, validity: k.Validity.Bytes(), values: k.Values.Bytes(),
		offsets: memory.View[int64](k.Offsets),
	}
}

func viewKeys(keys backend.Keys) []key {
	views := make([]key, len(keys.Columns))
	for i, column := range keys.Columns {
		views[i] = viewKey(column)
	}
	return views
}

func (k *key) null(row int) bool { return len(k.validity) > 0 && bit(k.validity, row) == 0 }

func (k *key) text(row int) []byte {
	if k.Width > 0 {
		return k.values[row*k.Width:][:k.Width]
	}
	return k.values[k.offsets[row]:k.offsets[row+1]]
}

// raw gives a value's first 8 bytes, or all of a narrower one.
func (k *key) raw(row int) uint64 {
	switch k.Width {
	case 0:
		return uint64(bit(k.values, row))
	case 1:
		return uint64(k.values[row])
	case 2:
		return uint64(binary.LittleEndian.Uint16(k.values[row*2:]))
	case 4:
		return uint64(binary.LittleEndian.Uint32(k.values[row*4:]))
	}
	return binary.LittleEndian.Uint64(k.values[row*k.Width:])
}

func (k *key) float(row int) float64 {
	raw := k.raw(row)
	switch k.Width {
	case 2:
		return halfToFloat(uint16(raw))
	case 4:
		return float64(math.Float32frombits(uint32(raw)))
	}
	return math.Float64frombits(raw)
}

func halfToFloat(half uint16) float64 {
	exponent, fraction, sign := int(half>>10&31), float64(half&1023), 1-2*float64(half>>15)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

// floatBits has one zero and one NaN.
func floatBits(f float64) uint64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return 0x7ff8 << 48
	}
	return math.Float64bits(f)
}

// low gives the low 64 bits of a value that has no factors.
func (k *key) low(row int) uint64 {
	switch k.Class {
	case backend.Float:
		return floatBits(k.float(row))
	case backend.Signed:
		unused := 64 - 8*min(k.Width, 8)
		return uint64(int64(k.raw(row)<<unused) >> unused)
	}
	return k.raw(row)
}

// A number is a 256-bit two's complement integer, low word first.
type number [4]uint64

func signed(low uint64) number {
	sign := uint64(int64(low) >> 63)
	return number{low, sign, sign, sign}
}

func (k *key) number(row int) number {
	var n number
	switch k.Class {
	case backend.WholeFloat:
		return wholeFloat(k.float(row))
	case backend.Signed:
		n = signed(k.low(row))
		for i := 1; i < k.Width/8; i++ {
			rest := signed(binary.LittleEndian.Uint64(k.values[row*k.Width+8*i:]))
			copy(n[i:], rest[:])
		}
	default:
		n[0] = k.low(row)
	}
	for i := 0; i < len(k.Factors) && k.Factors[i] != 0; i++ {
		var carry uint64
		for w := range n {
			high, low := bits.Mul64(n[w], k.Factors[i])
			n[w], carry = bits.Add64(low, carry, 0)
			carry += high
		}
	}
	return n
}

func wholeFloat(f float64) number {
	switch {
	case f != math.Trunc(f) || f < -0x1p63 || f >= 0x1p64:
		return number{floatBits(f), 1}
	case f < 0:
		return signed(uint64(int64(f)))
	}
	return number{uint64(f)}
}

// hash folds a row's value into h.
func (k *key) hash(h uint64, row int) uint64 {
	if k.Class != backend.Bytes {
		n := k.number(row)
		return backend.Mix(backend.Mix(h^n[0]) ^ (n[1] + 3*n[2] + 5*n[3]))
	}
	text := k.text(row)
	h += uint64(len(text)) * backend.NullWord
	for ; len(text) >= 8; text = text[8:] {
		h = backend.Mix(h ^ binary.LittleEndian.Uint64(text))
	}
	var tail uint64
	for i, c := range text {
		tail |= uint64(c) << (8 * i)
	}
	return backend.Mix(h ^ tail)
}

// Cast implements [backend.Backend].
func (b *Backend) Cast(dst memory.Buffer, width int, float bool, src backend.Key) (bool, error) {
	column, out := viewKey(src), dst.Bytes()
	var lost atomic.Bool
	b.split(dst.Len()/int64(width), func(_, from, to int) {
		for row := from; row < to; row++ {
			n, fits := column.number(row), true
			if float && column.Class != backend.Float {
				f := float64(n[0])
				if n[1] != 0 {
					f = float64(int64(n[0]))
				}
				n, fits = number{math.Float64bits(f)}, wholeFloat(f) == n
			}
			for i := range width {
				out[row*width+i] = byte(n[i/8] >> (i % 8 * 8))
			}
			if !float {
				written := key{Coding: backend.Coding{Width: width}, values: out}
				fits = written.number(row) == n
			}
			if !fits && !column.null(row) {
				lost.Store(true)
			}
		}
	})
	return !lost.Load(), nil
}
