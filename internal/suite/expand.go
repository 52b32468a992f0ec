package suite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
)

// A table is one [[case]] of a suite file.
type table struct {
	Name      string `toml:"name"`
	Benchmark string `toml:"benchmark"`
	// axisValues holds the value or list of each key among [axisKeys].
	axisValues map[string]any

	Sizes any            `toml:"sizes"`
	Flags map[string]any `toml:"flags"`
	Args  any            `toml:"args"`
	Env   map[string]any `toml:"env"`

	Floor        any `toml:"floor"`
	MaxTime      any `toml:"max-time"`
	MinBandwidth any `toml:"min-bandwidth"`
}

// maxCases bounds a suite, whose axes multiply.
const maxCases = 100_000

// count returns how many cases expand would, without making them.
func (t table) count() float64 {
	n := 1.0
	for _, a := range t.axes() {
		if list, ok := a.value.([]any); ok {
			n *= float64(max(len(list), 1))
		}
	}
	return n
}

// check refuses keys that do not fit the benchmark or each other.
func (t table) check() error {
	switch {
	case !benchmarks.Known(t.Benchmark):
		return fmt.Errorf("benchmark is %q; want %s", t.Benchmark, benchmarks.Choices())
	case t.axisValues["rows"] != nil && t.axisValues["total-rows"] != nil:
		return errors.New("give rows (for each worker) or total-rows, not both")
	case t.Sizes != nil && !benchmarks.Named(t.Benchmark).Sweeps():
		sweeping := benchmarks.Having(benchmarks.Benchmark.Sweeps)
		return fmt.Errorf("sizes is for %s; a %s takes rows or total-rows", sweeping, t.Benchmark)
	}
	if err := t.checkVariables(); err != nil {
		return fmt.Errorf("env: %w", err)
	}
	if err := t.checkFlags(); err != nil {
		return fmt.Errorf("flags: %w", err)
	}
	return t.checkAxes()
}

// expand returns a case for each combination of the axes' values. An axis
// written as a list is part of the name, even with one value, so that adding a
// value renames nothing.
func (t table) expand() ([]Case, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	limits, err := t.limits()
	if err != nil {
		return nil, err
	}
	cases := []Case{{Name: cmp.Or(t.Name, t.Benchmark), Benchmark: t.Benchmark, Limits: limits}}
	for _, a := range t.axes() {
		if cases, err = a.multiply(cases); err != nil {
			return nil, fmt.Errorf("%s: %w", a.key, err)
		}
	}
	args, err := words(t.Args)
	if err != nil {
		return nil, fmt.Errorf("args: %w", err)
	}
	if t.Sizes != nil {
		// One launch sweeps all sizes, and gives a run for each.
		sizes, err := texts(t.Sizes)
		if err != nil {
			return nil, fmt.Errorf("sizes: %w", err)
		}
		args = append([]string{"--" + benchmarks.Named(t.Benchmark).SweepFlag, strings.Join(sizes, ",")}, args...)
	}
	for i := range cases {
		cases[i].Args = slices.Concat(cases[i].Args, args)
		if err := t.checkRepeats(cases[i]); err != nil {
			return nil, fmt.Errorf("flags: %w", err)
		}
		if limits.MinBandwidth > 0 && cases[i].Workers == 1 {
			return nil, errors.New("min-bandwidth: one worker sends nothing; give it a [[case]] of its own")
		}
	}
	return cases, nil
}
