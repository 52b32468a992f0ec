package datagen

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Kind is a family of key shapes.
type Kind uint64

// The kinds of shape. The generator's kernel holds the same numbers.
const (
	Dense Kind = iota
	Sparse
	String
	Zipf
	Duplicates
)

// A Shape says which keys the tables hold.
type Shape struct {
	Kind     Kind
	Exponent float64 // Zipf only
	Copies   int64   // how often each left key stands; 1 except for Duplicates
}

// ParseShape reads a shape as --keys spells it. The empty string is dense.
func ParseShape(text string) (Shape, error) {
	name, argument, hasArgument := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	switch name {
	case "zipf":
		exponent, err := strconv.ParseFloat(argument, 64)
		if err != nil || !(exponent >= 0) || math.IsInf(exponent, 0) {
			return Shape{}, fmt.Errorf("key shape %q needs an exponent of 0 or more, as in zipf:1.0", text)
		}
		return Shape{Kind: Zipf, Exponent: math.Abs(exponent), Copies: 1}, nil
	case "duplicates":
		copies, err := strconv.ParseFloat(argument, 64)
		if err != nil || copies < 1 || copies > MaxRows || copies != math.Trunc(copies) {
			return Shape{}, fmt.Errorf("key shape %q needs a whole number of copies from 1 to %d, as in duplicates:100",
				text, int64(MaxRows))
		}
		return Shape{Kind: Duplicates, Copies: int64(copies)}, nil
	}
	kind, known := map[string]Kind{"": Dense, "dense": Dense, "sparse": Sparse, "string": String}[name]
	if !known || hasArgument {
		return Shape{}, fmt.Errorf("unknown key shape %q: use dense, sparse, string, zipf:S or duplicates:K", text)
	}
	return Shape{Kind: kind, Copies: 1}, nil
}

// String returns the one spelling of the shape that results record.
func (s Shape) String() string {
	switch s.Kind {
	case Zipf:
		return "zipf:" + strconv.FormatFloat(s.Exponent, 'f', -1, 64)
	case Duplicates:
		return "duplicates:" + strconv.FormatInt(s.Copies, 10)
	}
	return [...]string{Dense: "dense", Sparse: "sparse", String: "string"}[s.Kind]
}

// StringBytes is the length of a key of the String shape.
const StringBytes = 16

// Scatter maps a dense key one to one onto 64 bits.
func Scatter(key uint64) uint64 { return scramble(key + golden) }

// Spell returns a dense key's string, the hexadecimal digits of Scatter(key)
// from the lowest up, as two little-endian words.
func Spell(key uint64) (first, second uint64) {
	x := Scatter(key)
	return digits(x & math.MaxUint32), digits(x >> 32)
}

// digits turns each of eight nibbles into a byte of 0-9 or a-f.
func digits(x uint64) uint64 {
	const ones = 0x0101010101010101
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & (0x0f * ones)
	letters := (x + 6*ones) >> 4 & ones
	return x + '0'*ones + letters*('a'-'0'-10)
}
