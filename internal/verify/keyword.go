package verify

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// This file is the check's own statement of the rank that a key belongs on; see
// "Placement" in docs/reference/checking.md. A row's keys make one 64-bit word, and the
// word picks the rank. sum.cu repeats the rule for the generator's two key types.

// golden stands for a null that equals other nulls, and scales a string's length.
const golden = 0x9e3779b97f4a7c15

// scramble is the hash of the placement rule. It has nothing to do with mix.
func scramble(x uint64) uint64 {
	for range 2 {
		x = (x ^ x>>32) * 0xd6e8feb86659fd93
	}
	return x ^ x>>32
}

// rankOf scales the high half of a word's hash to the ranks. The engine scales
// it to ranks x partitions and divides by the partitions, which rounds alike.
func rankOf(word uint64, ranks int) int { return int(scramble(word) >> 32 * uint64(ranks) >> 32) }

// A keyForm says how the values of a key column enter the word.
type keyForm uint8

const (
	asCount      keyForm = iota // a whole number of the pair's finer unit; a boolean is 0 or 1
	asFloat                     // the bits of the float64
	asWholeFloat                // a float that is compared with integers
	asText                      // the bytes
)

// A keyRule is how one key column of one table enters the word.
type keyRule struct {
	column int
	form   keyForm
	signed bool
	factor []big.Word // to the finer unit; nil for 1
	// direct says that the value is the word: this is the only key, and the values
	// of both sides fit one 64-bit type as they are.
	direct bool
}

// newKeyRule returns the rule for a key of type own that is compared with one
// of type other, as if it were the only key.
func newKeyRule(column int, own, other arrow.DataType) keyRule {
	own, other = stored(own), stored(other)
	rule := keyRule{column: column, direct: fitsWord(own, other) && fitsWord(other, own)}
	mine, counts := counterOf(own)
	switch {
	case isText(own.ID()):
		rule.form = asText
	case arrow.IsFloating(own.ID()) && arrow.IsInteger(other.ID()):
		rule.form = asWholeFloat
	case arrow.IsFloating(own.ID()):
		rule.form = asFloat
	case counts:
		rule.signed = !mine.unsigned
		if other.ID() == arrow.NULL && arrow.IsDecimal(own.ID()) {
			other = arrow.PrimitiveTypes.Int8 // the null type has a scale of 0
		}
		if theirs, ok := counterOf(other); ok && theirs.unit.Cmp(mine.unit) < 0 {
			rule.factor = mine.factor(theirs.unit).Bits()
		}
	}
	return rule
}

// fitsWord reports whether keys of type own are their own words beside keys of type other.
func fitsWord(own, other arrow.DataType) bool {
	switch id := own.ID(); {
	case isText(id) || arrow.IsDecimal(id):
		return false
	case arrow.IsFloating(id):
		return !arrow.IsInteger(other.ID())
	case id == arrow.UINT64:
		return arrow.IsUnsignedInteger(other.ID())
	}
	mine, counts := counterOf(own)
	theirs, otherCounts := counterOf(other)
	return !counts || !otherCounts || mine.unit.Cmp(theirs.unit) == 0
}

// isPlain reports whether the column's values are the words, bit for bit.
func (k *keyRule) isPlain(c *column) bool { return k.direct && k.form == asCount && c.width == 8 }

// keyWords sets words to those of the rows that start at from. The key columns
// are in host memory.
func keyWords(words []uint64, rules []keyRule, columns []column, from int64) {
	clear(words)
	for k := range rules {
		rule, c := &rules[k], &columns[rules[k].column]
		validity, plain := c.validity.Bytes(), rule.isPlain(c)
		if plain {
			copy(words, memory.View[uint64](c.values)[from:])
			if len(validity) == 0 {
				continue
			}
		}
		for i, word := range words {
			switch row := from + int64(i); {
			case c.width == allNull || isNull(validity, row):
				if plain {
					word = 0
				}
				words[i] = scramble(word ^ golden)
			case plain:
			case rule.form == asText:
				words[i] = foldText(word, c.bytesAt(row))
			case rule.direct:
				words[i] = rule.number(c, row)[0]
			default:
				n := rule.number(c, row)
				words[i] = scramble(scramble(word^n[0]) ^ (n[1] + 3*n[2] + 5*n[3]))
			}
		}
	}
}

// foldText adds a string to a word. Its last piece has 0 to 7 bytes.
func foldText(word uint64, text []byte) uint64 {
	word += uint64(len(text)) * golden
	for ; len(text) >= 8; text = text[8:] {
		word = scramble(word ^ binary.LittleEndian.Uint64(text))
	}
	return scramble(word ^ littleEndian(text))
}

// An int256 is in two's complement, low word first.
type int256 [4]uint64

// number returns the integer that stands for a key which is not text.
func (k *keyRule) number(c *column, row int64) (n int256) {
	if c.width == columnar.Bit {
		return int256{bit(c.values.Bytes(), row)}
	}
	data := c.bytesAt(row)
	if k.form != asCount {
		return floatNumber(floatOf(data), k.form)
	}
	var value, scaled [32]byte
	if k.signed && int8(data[len(data)-1]) < 0 {
		for at := 0; at < len(value); at += 8 {
			binary.LittleEndian.PutUint64(value[at:], math.MaxUint64)
		}
	}
	copy(value[:], data)
	if k.factor != nil {
		multiply(scaled[:], value[:], k.factor)
		value = scaled
	}
	for i := range n {
		n[i] = binary.LittleEndian.Uint64(value[8*i:])
	}
	return n
}

// floatNumber returns a float's bits, with one zero and one NaN. Beside integers
// it returns the integer that the float equals, or else 2^64 more than the bits,
// which no 64-bit integer is.
func floatNumber(f float64, form keyForm) int256 {
	bits := math.Float64bits(f)
	if f == 0 {
		bits = 0
	} else if math.IsNaN(f) {
		bits = 0x7ff8 << 48
	}
	switch whole := f == math.Floor(f); {
	case form == asFloat:
		return int256{bits}
	case whole && f >= 0 && f < 1<<64:
		return int256{uint64(f)}
	case whole && f < 0 && f >= math.MinInt64:
		return int256{uint64(int64(f)), math.MaxUint64, math.MaxUint64, math.MaxUint64}
	}
	return int256{bits, 1}
}
