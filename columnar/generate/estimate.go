package generate

import (
	"math"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/internal/joinkind"
)

// An Estimate predicts the size of a merge on "key", for planning memory.
// Counts stop at math.MaxInt64.
type Estimate struct {
	// Rows is the expected output of all ranks. It is exact when no key is null.
	Rows int64
	// RankLeft and RankRight are the rows that the fullest rank receives in a
	// hash shuffle, and RankRows the rows of its output. They allow for skew and
	// for chance, so they are seldom exceeded.
	RankLeft, RankRight, RankRows int64
}

// Estimate predicts the size of a merge of the tables without making them. It
// returns the zero value if s is not valid.
func (s Spec) Estimate(kind columnar.Kind, nullsEqual bool) Estimate {
	r, err := s.rule()
	if err != nil {
		return Estimate{}
	}
	workers := float64(s.Workers)
	allLeft, allRight := float64(r.Rows[datagen.Left])*workers, float64(r.Rows[datagen.Right])*workers
	copies := min(float64(r.Shape.Copies), max(allLeft, 1))
	null := s.NullFraction

	var left, right, output datagen.Load
	// keys adds n keys that each stand l times on the left and r times on the
	// right, where a row is null with the given chance.
	keys := func(n, l, r, null float64) {
		hasLeft, hasRight := 1-math.Pow(null, l), 1-math.Pow(null, r)
		validLeft, validRight := l*(1-null), r*(1-null)
		left.Add(n, validLeft, l)
		right.Add(n, validRight, r)
		output.Add(n, outputRows(kind, validLeft, validRight, hasLeft, hasRight),
			max(outputRows(kind, l, r, min(l, 1), min(r, 1)), null*outputRows(kind, l, r, 0, 0)))
	}

	var drawn float64 // distinct keys that both sides hold
	if r.Shape.Kind == datagen.Zipf {
		for _, band := range r.Bands {
			n := float64(min(band.Keys, band.Draws))
			keys(n, 1, float64(band.Draws)/n, null)
			drawn += n
		}
	} else {
		// Every key is drawn once in each whole pass, and some in one more.
		passes, more := float64(r.Draws/r.Keys()), float64(r.Draws%r.Keys())
		drawn = float64(min(r.Draws, r.Keys()))
		keys(more, copies, passes+1, null)
		keys(drawn-more, copies, passes, null)
	}
	keys(allLeft/copies-drawn, copies, 0, null)
	keys(allRight-float64(r.Draws), 0, 1, null)

	if nullsEqual && null > 0 {
		// All nulls are one key.
		most := func(all float64) float64 { return min(all, all*null+datagen.Deviations*math.Sqrt(all*null)) }
		l, r := allLeft*null, allRight*null
		hasLeft, hasRight := 1-math.Pow(1-null, allLeft), 1-math.Pow(1-null, allRight)
		left.Add(1, l, most(allLeft))
		right.Add(1, r, most(allRight))
		// A small side may have no null at all, and then the other's find no partner.
		output.Add(1, outputRows(kind, l, r, hasLeft, hasRight), max(
			outputRows(kind, most(allLeft), most(allRight), 1, 1),
			outputRows(kind, most(allLeft), most(allRight), sure(hasLeft), sure(hasRight))))
	} else {
		keys(allLeft*null, 1, 0, 0)
		keys(allRight*null, 0, 1, 0)
	}

	return Estimate{
		Rows:      datagen.Count(output.Mean),
		RankLeft:  datagen.Count(min(left.Fullest(workers, null > 0), allLeft)),
		RankRight: datagen.Count(min(right.Fullest(workers, null > 0), allRight)),
		RankRows:  datagen.Count(output.Fullest(workers, null > 0)),
	}
}

// sure returns 1 for a chance that fails less than once in a million, and otherwise 0.
func sure(chance float64) float64 { return math.Floor(chance + 1e-6) }

// outputRows returns the expected output of one key with l left and r right
// rows. hasLeft and hasRight are the chances that a side holds it at all.
func outputRows(kind columnar.Kind, l, r, hasLeft, hasRight float64) (rows float64) {
	keeps := joinkind.Of(kind)
	if keeps.Pairs {
		rows = l * r
	}
	hasPartner := [2]float64{joinkind.Left: hasRight, joinkind.Right: hasLeft}
	for side, all := range [2]float64{joinkind.Left: l, joinkind.Right: r} {
		unmatched := all * (1 - hasPartner[side])
		if keeps.Matched[side] {
			rows += all - unmatched
		}
		if keeps.Unmatched[side] {
			rows += unmatched
		}
	}
	return rows
}
