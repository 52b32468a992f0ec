package report

import (
	"fmt"

	"github.com/shufflebench/shufflebench/report/internal/sample"
)

// unsettled says why a run's times had not levelled off, or returns "".
//
// It looks for a slow start that is large enough to move the overall rate, and
// for a drift from the first quarter of the run to the last.
func unsettled(ns []int64) string {
	const (
		slowStart   = 2    // times the median
		shareOfTime = 0.05 // of the whole run
		drift       = 1.25
	)
	if len(ns) < 3 {
		return ""
	}
	median := sample.Of(ns).Median()
	slow := 0
	for float64(ns[slow]) > slowStart*median {
		slow++ // ends at the median itself, if not before
	}
	start := sample.Sum(ns[:slow])
	if start-float64(slow)*median > shareOfTime*sample.Sum(ns) {
		first := "iteration"
		if slow > 1 {
			first = fmt.Sprintf("%d iterations", slow)
		}
		return fmt.Sprintf("the first %s took %.1f times the median", first, start/float64(slow)/median)
	}
	if quarter := len(ns) / 4; quarter >= 3 {
		ratio := sample.Of(ns[:quarter]).Median() / sample.Of(ns[len(ns)-quarter:]).Median()
		if ratio > drift || ratio < 1/drift {
			return fmt.Sprintf("the first quarter's median is %.2f times the last quarter's", ratio)
		}
	}
	return ""
}
