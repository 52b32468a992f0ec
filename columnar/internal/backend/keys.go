package backend

import "github.com/shufflebench/shufflebench/columnar/memory"

// Class says how a key column's bytes become a value that compares with the
// other side's. All but Bytes become a 256-bit two's complement integer. The
// numbers are those of keys.cuh.
type Class uint8

// The classes of key.
const (
	Signed     Class = iota // sign-extended, then multiplied by the factors
	Unsigned                // zero-extended, then multiplied by the factors
	Boolean                 // a bit
	Float                   // the bits of the float64, with one zero and one NaN
	WholeFloat              // the integer that it equals, or else a value that no integer has
	Bytes                   // compared byte by byte
)

// A Coding is how one side's key column is read.
type Coding struct {
	Class Class
	// Width is in bytes: 0 for booleans and for strings with offsets.
	Width int
	// Factors bring the value to the finer side's unit. The first 0 ends them.
	Factors [4]uint64
}

// A Key is one key column.
type Key struct {
	Coding
	Validity, Offsets, Values memory.Buffer
}

// Keys are one table's key columns.
type Keys struct {
	Rows       int64
	Columns    []Key
	NullsEqual bool
	// Narrow is whether there is one column whose low 64 bits are its word.
	// Otherwise the word is a hash.
	Narrow bool
}

// HasNulls is whether any key may be null.
func (k Keys) HasNulls() bool {
	for i := range k.Columns {
		if k.Columns[i].Validity.Len() > 0 {
			return true
		}
	}
	return false
}

// Words stand for a table's keys, 64 bits a row: equal keys have equal words,
// on every rank and on both engines.
type Words struct {
	Rows   int64
	Values memory.Buffer
	// Valid is a bitmap with 0 for each row that can match nothing, whose word
	// is undefined. Empty means that there are none.
	Valid memory.Buffer
}

// NullWord stands for a null that equals other nulls.
const NullWord = 0x9e3779b97f4a7c15

// Mix is the hash of a word, one to one. Its high half picks the rank and the
// partition. A join table uses the low half, or the hash under another seed.
func Mix(x uint64) uint64 {
	const odd = 0xd6e8feb86659fd93
	x = (x ^ x>>32) * odd
	x = (x ^ x>>32) * odd
	return x ^ x>>32
}
