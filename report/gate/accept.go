package gate

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
)

// Accept returns the baseline that follows from accepting results, and the names of
// the cases that it took. With only nil the results replace the whole baseline.
// Otherwise those cases whose names match replace their namesakes, and the rest stay.
// It refuses to take a case that failed.
func Accept(baseline, results []report.Run, only *regexp.Regexp) (updated []report.Run, names []string, err error) {
	taken := map[string]bool{}
	var accepted []report.Run
	for _, r := range results {
		name := cases.Name(&r)
		switch {
		case only != nil && !only.MatchString(name) && (r.Case == "" || !only.MatchString(r.Case)):
			continue
		case r.Failed():
			return nil, nil, fmt.Errorf("%s failed (%s); run it again, or accept the other cases with --only",
				name, r.Failure())
		case !taken[name]:
			names = append(names, name)
		}
		taken[name], accepted = true, append(accepted, r)
	}
	switch {
	case len(results) == 0:
		return nil, nil, errors.New("there are no runs to accept")
	case len(accepted) == 0:
		return nil, nil, fmt.Errorf("--only %q matches no case; the first is %s", only, cases.Name(&results[0]))
	case only == nil:
		return accepted, names, nil
	}
	for _, r := range accepted {
		taken[cmp.Or(r.Case, cases.Name(&r))] = true // the name of a sweep's failed launch
	}
	kept := slices.DeleteFunc(slices.Clone(baseline), func(r report.Run) bool { return taken[cases.Name(&r)] })
	return append(kept, accepted...), names, nil
}
