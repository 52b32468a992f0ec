package datagen

import "math/bits"

// A Permutation is a family of shuffles of [0, size), one for each seed, that
// needs no memory.
//
// It is a four-round Feistel network on a rectangle of high x 2^lowBits
// cells. The rectangle exceeds size by less than one row, so a step seldom
// lands outside and has to be repeated; on the usual power of two, up to half
// of the steps would.
type Permutation struct {
	size, lowBits, high uint64
}

// NewPermutation returns the shuffles of [0, size).
func NewPermutation(size int64) Permutation {
	lowBits := bits.Len64(uint64(size)) / 2
	return Permutation{size: uint64(size), lowBits: uint64(lowBits), high: (uint64(size) + 1<<lowBits - 1) >> lowBits}
}

// round is the round function. Only its upper half is well mixed.
func round(x, seed, number uint64) uint64 {
	x = (x + seed + number*golden) * 0xd6e8feb86659fd93
	return (x ^ x>>32) * 0xd6e8feb86659fd93
}

// Forward returns the place of x, which must be below the size, in the shuffle that seed names.
func (p *Permutation) Forward(x, seed uint64) uint64 {
	shift := p.lowBits & 63
	mask := uint64(1)<<shift - 1
	high, low := x>>shift, x&mask
	for {
		for number := uint64(0); number < 4; number += 2 {
			high += Scale(round(low, seed, number), p.high)
			high = min(high, high-p.high)
			low ^= round(high, seed, number+1) >> 32 & mask
		}
		if x = high<<shift | low; x < p.size {
			return x
		}
	}
}

// Backward is the inverse of Forward.
func (p *Permutation) Backward(x, seed uint64) uint64 {
	shift := p.lowBits & 63
	mask := uint64(1)<<shift - 1
	high, low := x>>shift, x&mask
	for {
		for number := uint64(4); number > 0; number -= 2 {
			low ^= round(high, seed, number-1) >> 32 & mask
			high -= Scale(round(low, seed, number-2), p.high)
			high = min(high, high+p.high)
		}
		if x = high<<shift | low; x < p.size {
			return x
		}
	}
}

// Scale returns floor(n x fraction / 2^64).
func Scale(fraction, n uint64) uint64 {
	high, _ := bits.Mul64(fraction, n)
	return high
}

const golden = 0x9e3779b97f4a7c15

// scramble is a bijection in which every bit depends on every other: the
// finalizer of SplitMix64.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Random returns the nth number of the stream that seed names.
func Random(seed, n uint64) uint64 { return scramble(seed + (n+1)*golden) }
