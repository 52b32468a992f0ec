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
	if err != nil || s.Rows == 0 {
		return Estimate{}
	}
	total := float64(s.Rows) * float64(s.Workers)
	copies := min(float64(r.Shape.Copies), total)
	null := s.NullFraction

	var left, right, output load
	// keys adds n keys that each stand l times on the left and r times on the
	// right, where a row is null with the given chance.
	keys := func(n, l, r, null float64) {
		hasLeft, hasRight := 1-math.Pow(null, l), 1-math.Pow(null, r)
		validLeft, validRight := l*(1-null), r*(1-null)
		left.add(n, validLeft, l)
		right.add(n, validRight, r)
		output.add(n, outputRows(kind, validLeft, validRight, hasLeft, hasRight),
			max(outputRows(kind, l, r, min(l, 1), min(r, 1)), null*outputRows(kind, l, r, 0, 0)))
	}

	drawn := float64(r.Draws) // distinct keys that both sides hold
	if r.Shape.Kind == datagen.Zipf {
		drawn = 0
		for _, band := range r.Bands {
			n := float64(min(band.Keys, band.Draws))
			keys(n, 1, float64(band.Draws)/n, null)
			drawn += n
		}
	} else {
		keys(drawn, copies, 1, null)
	}
	keys(total/copies-drawn, copies, 0, null)
	keys(total-float64(r.Draws), 0, 1, null)

	if nulls := total * null; nullsEqual && nulls > 0 {
		most := min(total, nulls+deviations*math.Sqrt(nulls))
		left.add(1, nulls, most)
		right.add(1, nulls, most)
		output.add(1, outputRows(kind, nulls, nulls, 1, 1), outputRows(kind, most, most, 1, 1))
	} else {
		keys(nulls, 1, 0, 0)
		keys(nulls, 0, 1, 0)
	}

	workers := float64(s.Workers)
	return Estimate{
		Rows:      count(output.mean),
		RankLeft:  count(min(left.fullest(workers, null > 0), total)),
		RankRight: count(min(right.fullest(workers, null > 0), total)),
		RankRows:  count(output.fullest(workers, null > 0)),
	}
}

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

// deviations is how many standard deviations of chance an estimate allows for.
const deviations = 5

// A load is a number of rows that falls on the ranks in lumps, one for each key.
type load struct {
	mean    float64 // the expected rows of all lumps
	largest float64 // the most rows of one lump
	squares float64 // the sum of the squares of the most rows of each lump
}

// add adds n lumps.
func (l *load) add(n, mean, most float64) {
	if n > 0 {
		l.mean += n * mean
		l.largest = max(l.largest, most)
		l.squares += n * most * most
	}
}

// fullest returns the rows of a rank that gets the largest lump and an unlucky
// share of the others. uncertain says that the lumps' sizes are left to chance.
func (l *load) fullest(workers float64, uncertain bool) float64 {
	others := max(l.squares-l.largest*l.largest, 0)
	rows := l.largest + l.mean/workers + deviations*math.Sqrt(others/workers)
	if uncertain {
		return rows
	}
	return min(rows-l.largest/workers, l.mean)
}

func count(rows float64) int64 {
	if rows >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(math.Round(rows))
}
