package cases

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
)

// ExchangeFlags returns the flags that were on to hide or shrink a run's exchange, as in
// "--batches 4" and "--compress". A plain run has none.
//
// A suite's failed launch has no settings, so there the command tells.
func ExchangeFlags(r *report.Run) (flags []string) {
	values := r.Params
	if r.Failed() && len(values) == 0 {
		values, _ = splitCommand(r)
	}
	for _, name := range exchangeParams(r) {
		if value := values[name]; value != "" && value != "false" && value != "1" { // one batch is none
			flags = append(flags, flag(name, value))
		}
	}
	return flags
}

func exchangeParams(r *report.Run) []string { return benchmarks.Named(r.Benchmark).ExchangeParams }

// splitCommand takes the exchange's flags out of a run's command. It knows them by their full names.
func splitCommand(r *report.Run) (values Facts, rest []string) {
	values = Facts{}
	for i := 0; i < len(r.Command); i++ {
		word, isFlag := strings.CutPrefix(r.Command[i], "--")
		name, value, joined := strings.Cut(word, "=")
		if name = strings.ReplaceAll(name, "_", "-"); !isFlag || !slices.Contains(exchangeParams(r), name) {
			rest = append(rest, r.Command[i])
			continue
		}
		if !joined {
			value = "true"
			if _, err := strconv.ParseFloat(at(r.Command, i+1), 64); err == nil {
				i++
				value = r.Command[i]
			}
		}
		values[name] = value
	}
	return values, rest
}

// stem returns the name that a suite gave a run's case, less the axes of the exchange's flags.
func stem(r *report.Run) string {
	return strings.Join(slices.DeleteFunc(strings.Split(r.Case, "/"), func(part string) bool {
		axis, _, isAxis := strings.Cut(part, "=")
		return isAxis && slices.Contains(exchangeParams(r), axis)
	}), "/")
}

// withoutExchangeFlags returns a copy of a run's settings or setup that lacks them.
func withoutExchangeFlags(r *report.Run, facts Facts) Facts {
	rest := Facts{}
	maps.Copy(rest, facts)
	for _, name := range exchangeParams(r) {
		delete(rest, name)
		delete(rest, "--"+name)
	}
	return rest
}
