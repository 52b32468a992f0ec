// Package datagen defines the generated tables, row by row.
//
// Every value is a pure function of the seed, the rank and the row, in integer
// arithmetic. So any thread of the host or the GPU can make any row, and the
// check can list the rows that must match without seeing the tables.
//
// With L left and R right rows on each of W ranks, left row i of rank r has the
// global number rL+i. A right row has a slot, its place before the rank's rows
// were shuffled. The first Matches(rank) slots each hold a draw, which is a key
// of the left table, and the others count up from WL+rR. Keys are dense here;
// Scatter and Spell give their other forms.
//
// Draws take their keys in one of three ways. Under Zipf's law they follow the
// bands. Equal tables of unique keys follow ucx-py, where each rank draws as many
// keys from each rank. All others draw in passes over the left keys, each pass in
// a new random order, so that the keys' counts differ by at most one. One order
// for all passes would show a rank only the same 1/W of the keys again and again.
//
// columnar/generate/kernels/generate.cu repeats this package for the GPU.
package datagen

import "fmt"

// MaxRows bounds the rows of one side, so that counts are exact in a float64.
const MaxRows = 1 << 48

// MaxPayloadColumns bounds the width of a table.
const MaxPayloadColumns = 1024

// A Side names one of the two tables.
type Side uint64

// The two sides.
const (
	Left Side = iota
	Right
)

// Params holds the fields of generate.Spec, which explains them.
type Params struct {
	Rows           [2]int64 // by Side
	Workers        int
	Match          float64
	Seed           uint64
	Keys           string
	PayloadColumns int
	NullFraction   float64
}

// A Rule gives the rows of one pair of generated tables.
type Rule struct {
	Shape Shape
	Draws uint64    // right rows, over all ranks, that hold a left key
	Bands []Band    // Zipf only
	Rows  [2]uint64 // of each rank, by Side

	workers   uint64
	drawn     uint64 // keys that each rank draws from each rank, in ucx-py's way; otherwise 0
	nullBelow uint64 // the null fraction, in units of 2^-53

	shuffle, pick         Permutation // of a rank's right rows; of the keys to draw from
	shuffleSeed, pickSeed uint64
	nullSeed, payloadSeed [2]uint64
}

// New checks p and returns its rule.
func New(p Params) (*Rule, error) {
	shape, err := ParseShape(p.Keys)
	switch {
	case err != nil:
		return nil, err
	case p.Workers < 1:
		return nil, fmt.Errorf("%d workers: need at least 1", p.Workers)
	case !(p.Match >= 0 && p.Match <= 1):
		return nil, fmt.Errorf("matching fraction %v: need 0 to 1", p.Match)
	case !(p.NullFraction >= 0 && p.NullFraction <= 1):
		return nil, fmt.Errorf("null fraction %v: need 0 to 1", p.NullFraction)
	case p.PayloadColumns < 0 || p.PayloadColumns > MaxPayloadColumns:
		return nil, fmt.Errorf("%d payload columns: need 0 to %d", p.PayloadColumns, MaxPayloadColumns)
	}
	for _, rows := range p.Rows {
		if err := CheckRows(rows, p.Workers); err != nil {
			return nil, err
		}
	}

	seed := scramble(p.Seed)
	r := &Rule{
		Shape:       shape,
		Rows:        [2]uint64{uint64(p.Rows[Left]), uint64(p.Rows[Right])},
		workers:     uint64(p.Workers),
		nullBelow:   uint64(p.NullFraction * (1 << 53)),
		shuffle:     NewPermutation(p.Rows[Right]),
		shuffleSeed: Random(seed, 0),
		pickSeed:    Random(seed, 1),
		nullSeed:    [2]uint64{Random(seed, 2), Random(seed, 3)},
		payloadSeed: [2]uint64{Random(seed, 4), Random(seed, 5)},
	}
	if p.Match > 0 && p.Rows[Left] > 0 && p.Rows[Right] > 0 {
		r.planDraws(p.Match)
	}
	return r, nil
}

// CheckRows refuses a table of that many rows on each of one or more workers, if it cannot be made.
func CheckRows(rows int64, workers int) error {
	if most := MaxRows / int64(workers); rows < 0 || rows > most {
		return fmt.Errorf("%d rows per worker: need 0 to %d", rows, most)
	}
	return nil
}

// LeftKey returns the key of the left row with a global number.
func (r *Rule) LeftKey(global uint64) uint64 {
	if r.Shape.Kind == Duplicates {
		return global / uint64(r.Shape.Copies)
	}
	return global
}

// LeftRows returns the global numbers [from, to) of the left rows with a key.
func (r *Rule) LeftRows(key uint64) (from, to uint64) {
	from = key * uint64(r.Shape.Copies)
	return from, min(from+uint64(r.Shape.Copies), r.Rows[Left]*r.workers)
}

// Slot returns the slot of a rank's right row.
func (r *Rule) Slot(rank, row uint64) uint64 {
	return r.shuffle.Forward(row, Random(r.shuffleSeed, rank))
}

// Row is the inverse of Slot.
func (r *Rule) Row(rank, slot uint64) uint64 {
	return r.shuffle.Backward(slot, Random(r.shuffleSeed, rank))
}

// Null reports whether a key is null. On the left, global is the row's global
// number; on the right it is rR plus the slot.
func (r *Rule) Null(side Side, global uint64) bool {
	return r.nullBelow > 0 && Random(r.nullSeed[side], global)>>11 < r.nullBelow
}

// Payload returns a value of a payload column. Column 0 counts a rank's rows,
// and the others are random.
func (r *Rule) Payload(side Side, column int, rank, row uint64) uint64 {
	if column == 0 {
		return row
	}
	return Random(Random(r.payloadSeed[side], uint64(column)), rank*r.Rows[side]+row)
}

// Words returns the rule as the kernel's struct Rule lays it out.
func (r *Rule) Words() []uint64 {
	words := []uint64{
		uint64(r.Shape.Kind), uint64(r.Shape.Copies), r.Draws,
		r.Rows[Left], r.Rows[Right], r.workers, r.drawn, r.nullBelow,
		r.shuffle.size, r.shuffle.lowBits, r.shuffle.high,
		r.pick.size, r.pick.lowBits, r.pick.high,
		r.shuffleSeed, r.pickSeed,
		r.nullSeed[Left], r.nullSeed[Right], r.payloadSeed[Left], r.payloadSeed[Right],
		uint64(len(r.Bands)),
	}
	for _, b := range r.Bands {
		words = append(words, b.FirstDraw, b.FirstKey, b.Keys, b.step)
	}
	return words
}
