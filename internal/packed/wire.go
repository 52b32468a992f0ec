package packed

import "github.com/shufflebench/shufflebench/columnar/memory"

// A Run is consecutive values of one column, which are compressed together. It may be empty.
type Run struct {
	// Values starts at a multiple of Width, or of 8 if that is less.
	Values memory.Buffer
	// Width is the bytes of a value. Runs of other widths than 1, 2, 4, 8, 16 and 32 never shrink.
	Width int64
}

// A Bloom is a blocked Bloom filter: all bits of a key lie in one 64-bit word, so that adding
// or testing it is one access to memory. Of the hash of the key's word, the high half picks the
// filter's word, and Hashes groups of 6 bits from the low end pick the bits.
type Bloom struct {
	// Bits has from 1 to 2^32-1 words.
	Bits memory.Buffer
	// Hashes is from 1 to MaxHashes.
	Hashes int
	// Rotation is added to each bit's number, mod 64. That changes no answer, but when it
	// changes from one filter to the next, bits left over from the last cannot pass for this one's.
	Rotation uint
}

// MaxHashes is how many groups of 6 bits the low half of a hash has.
const MaxHashes = 5
