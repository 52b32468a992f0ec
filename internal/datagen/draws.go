package datagen

import "math"

// planDraws settles how many right rows hold a left key, and how they pick it.
// Both tables have rows, and match is above 0.
func (r *Rule) planDraws(match float64) {
	equal := r.Rows[Left] == r.Rows[Right]
	share := r.Rows[Left] / r.workers
	fromEach := min(max(uint64(float64(share)*match), 1), share)
	r.Draws = r.workers * r.workers * fromEach
	if !equal {
		r.Draws = atLeastOne(float64(r.Rows[Right]*r.workers) * match)
	}

	r.pick = NewPermutation(int64(r.Keys()))
	switch {
	case r.Draws == 0:
	case r.Shape.Kind == Zipf:
		r.Bands = zipfBands(r.Keys(), r.Draws, r.Shape.Exponent)
	case r.Shape.Kind == Duplicates:
		r.Draws = atLeastOne(float64(r.Draws) / float64(r.Shape.Copies))
		if equal {
			r.Draws = min(r.Draws, r.Keys())
		}
	case equal:
		r.drawn, r.pick = fromEach, NewPermutation(int64(share))
	}
}

func atLeastOne(x float64) uint64 { return max(uint64(math.Round(x)), 1) }

// Keys returns how many left keys there are to draw from, at least 1. The last key
// is left out if it stands fewer times than the others.
func (r *Rule) Keys() uint64 { return max(r.Rows[Left]*r.workers/uint64(r.Shape.Copies), 1) }

// Matches returns how many of a rank's right rows hold a left key. The draws
// are dealt to the ranks in turn: a slot holds draw slot x W + rank.
func (r *Rule) Matches(rank uint64) uint64 { return (r.Draws + r.workers - 1 - rank) / r.workers }

// RightKey returns the key in a rank's slot.
func (r *Rule) RightKey(rank, slot uint64) uint64 {
	draw := slot*r.workers + rank
	switch {
	case draw >= r.Draws:
		return r.workers*r.Rows[Left] + rank*r.Rows[Right] + slot - r.Matches(rank)
	case r.Shape.Kind == Zipf:
		return r.pick.Forward(popularity(r.Bands, draw), r.pickSeed)
	case r.drawn == 0:
		return r.pick.Forward(draw%r.pick.size, r.passSeed(draw/r.pick.size))
	}
	owner, nth := slot/r.drawn, slot%r.drawn
	first := owner*r.Rows[Left] + rank*r.pick.size
	return first + r.pick.Forward(nth, Random(r.pickSeed, first))
}

// passSeed returns the seed that orders one pass over the left keys.
func (r *Rule) passSeed(pass uint64) uint64 { return r.pickSeed ^ scramble(pass) }

// FirstOfKey reports whether a matching slot, which holds key and is not null, is
// the first such slot over all ranks.
//
// It walks back through the key's earlier draws to one that is not null. No null
// draw is passed twice, so asking about every slot takes linear time.
func (r *Rule) FirstOfKey(rank, slot, key uint64) bool {
	null := func(draw uint64) bool { return r.Null(Right, draw%r.workers*r.Rows[Right]+draw/r.workers) }
	draw := slot*r.workers + rank
	switch {
	case r.Shape.Kind == Zipf:
		for place := popularity(r.Bands, draw); draw > 0 && popularity(r.Bands, draw-1) == place; draw-- {
			if !null(draw - 1) {
				return false
			}
		}
	case r.drawn == 0:
		for pass := draw / r.pick.size; pass > 0; pass-- {
			if r.nullBelow == 0 || !null((pass-1)*r.pick.size+r.pick.Backward(key, r.passSeed(pass-1))) {
				return false
			}
		}
	}
	return true
}
