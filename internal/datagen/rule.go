// Package datagen defines the generated tables, row by row.
//
// Every value is a pure function of the seed, the rank and the row, in integer
// arithmetic. So any thread of the host or the GPU can make any row, and the
// check can list the rows that must match without seeing the tables.
//
// With N rows on each of W ranks, left row i of rank r has the global number
// rN+i. A right row has a slot, its place before the rank's rows were
// shuffled. The first Matches(rank) slots hold keys of the left table, and the
// others count up from WN+rN. Keys are dense here; Scatter and Spell give their
// other forms.
//
// columnar/generate/kernels/generate.cu repeats this package for the GPU.
package datagen

import (
	"fmt"
	"math"
)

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
	Rows           int64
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
	Draws uint64 // right rows, over all ranks, that hold a left key
	Bands []Band // Zipf only

	rows, workers uint64
	drawn         uint64 // keys that each rank draws from each rank, in the shapes without skew
	nullBelow     uint64 // the null fraction, in units of 2^-53

	shuffle, pick         permutation // of a rank's right rows; of the keys to draw from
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
	case p.Rows < 0 || p.Rows > MaxRows/int64(p.Workers):
		return nil, fmt.Errorf("%d rows per worker: need 0 to %d", p.Rows, MaxRows/int64(p.Workers))
	case !(p.Match >= 0 && p.Match <= 1):
		return nil, fmt.Errorf("matching fraction %v: need 0 to 1", p.Match)
	case !(p.NullFraction >= 0 && p.NullFraction <= 1):
		return nil, fmt.Errorf("null fraction %v: need 0 to 1", p.NullFraction)
	case p.PayloadColumns < 0 || p.PayloadColumns > MaxPayloadColumns:
		return nil, fmt.Errorf("%d payload columns: need 0 to %d", p.PayloadColumns, MaxPayloadColumns)
	}

	seed := scramble(p.Seed)
	share := p.Rows / int64(p.Workers)
	r := &Rule{
		Shape:       shape,
		rows:        uint64(p.Rows),
		workers:     uint64(p.Workers),
		drawn:       uint64(float64(share) * p.Match),
		nullBelow:   uint64(p.NullFraction * (1 << 53)),
		shuffle:     newPermutation(p.Rows),
		pick:        newPermutation(share),
		shuffleSeed: random(seed, 0),
		pickSeed:    random(seed, 1),
		nullSeed:    [2]uint64{random(seed, 2), random(seed, 3)},
		payloadSeed: [2]uint64{random(seed, 4), random(seed, 5)},
	}
	if p.Match > 0 && share > 0 {
		r.drawn = max(r.drawn, 1)
	}
	r.Draws = r.workers * r.workers * r.drawn

	total := p.Rows * int64(p.Workers)
	switch {
	case r.Draws == 0:
	case shape.Kind == Zipf:
		r.pick = newPermutation(total)
		r.Bands = zipfBands(uint64(total), r.Draws, shape.Exponent)
	case shape.Kind == Duplicates:
		// The last key is left out if it stands fewer times, unless it is the only one.
		r.pick = newPermutation(max(total/shape.Copies, 1))
		wanted := uint64(math.Round(float64(r.Draws) / float64(shape.Copies)))
		r.Draws = min(max(wanted, 1), r.pick.size)
	}
	return r, nil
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
	return from, min(from+uint64(r.Shape.Copies), r.rows*r.workers)
}

// Slot returns the slot of a rank's right row.
func (r *Rule) Slot(rank, row uint64) uint64 {
	return r.shuffle.forward(row, random(r.shuffleSeed, rank))
}

// Row is the inverse of Slot.
func (r *Rule) Row(rank, slot uint64) uint64 {
	return r.shuffle.backward(slot, random(r.shuffleSeed, rank))
}

// Matches returns how many of a rank's right rows hold a left key. The draws
// are dealt to the ranks in turn: a slot holds draw slot x W + rank.
func (r *Rule) Matches(rank uint64) uint64 { return (r.Draws + r.workers - 1 - rank) / r.workers }

// RightKey returns the key in a rank's slot.
func (r *Rule) RightKey(rank, slot uint64) uint64 {
	draw := slot*r.workers + rank
	switch {
	case draw >= r.Draws:
		return (r.workers+rank)*r.rows + slot - r.Matches(rank)
	case r.Shape.Kind == Zipf:
		return r.pick.forward(popularity(r.Bands, draw), r.pickSeed)
	case r.Shape.Kind == Duplicates:
		return r.pick.forward(draw, r.pickSeed)
	}
	owner, nth := slot/r.drawn, slot%r.drawn
	first := owner*r.rows + rank*r.pick.size
	return first + r.pick.forward(nth, random(r.pickSeed, first))
}

// FirstOfKey reports whether a matching slot whose key is not null is the first
// such slot, over all ranks, to hold that key.
func (r *Rule) FirstOfKey(rank, slot uint64) bool {
	if r.Shape.Kind != Zipf {
		return true
	}
	draw := slot*r.workers + rank
	place := popularity(r.Bands, draw)
	for draw > 0 && popularity(r.Bands, draw-1) == place {
		draw--
		if !r.Null(Right, draw%r.workers*r.rows+draw/r.workers) {
			return false
		}
	}
	return true
}

// Null reports whether a key is null. On the left, global is the row's global
// number; on the right it is rN plus the slot.
func (r *Rule) Null(side Side, global uint64) bool {
	return r.nullBelow > 0 && random(r.nullSeed[side], global)>>11 < r.nullBelow
}

// Payload returns a value of a payload column. Column 0 counts a rank's rows,
// and the others are random.
func (r *Rule) Payload(side Side, column int, rank, row uint64) uint64 {
	if column == 0 {
		return row
	}
	return random(random(r.payloadSeed[side], uint64(column)), rank*r.rows+row)
}

// Words returns the rule as the kernel's struct Rule lays it out.
func (r *Rule) Words() []uint64 {
	words := []uint64{
		uint64(r.Shape.Kind), uint64(r.Shape.Copies), r.Draws,
		r.rows, r.workers, r.drawn, r.nullBelow,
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
