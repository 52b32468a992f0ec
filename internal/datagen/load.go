package datagen

import "math"

// Deviations is how many standard deviations of chance an estimate allows for.
const Deviations = 5

// A Load is a number of rows that falls on the ranks in lumps, one for each key.
type Load struct {
	Mean    float64 // the expected rows of all lumps
	largest float64 // the most rows of one lump
	squares float64 // the sum of the squares of the most rows of each lump
}

// Add adds n lumps.
func (l *Load) Add(n, mean, most float64) {
	if n > 0 {
		l.Mean += n * mean
		l.largest = max(l.largest, most)
		l.squares += n * most * most
	}
}

// Fullest returns the rows of a rank that gets the largest lump and an unlucky
// share of the others. uncertain says that the lumps' sizes are left to chance.
func (l *Load) Fullest(workers float64, uncertain bool) float64 {
	others := max(l.squares-l.largest*l.largest, 0)
	rows := l.largest + l.Mean/workers + Deviations*math.Sqrt(others/workers)
	if uncertain {
		return rows
	}
	return min(rows-l.largest/workers, l.Mean)
}

// Count rounds a number of rows, and stops at math.MaxInt64.
func Count(rows float64) int64 {
	if rows >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(math.Round(rows))
}
