// Package suite reads a TOML file of benchmark cases and launches them.
package suite

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shufflebench/shufflebench/report"
)

// A Suite is the cases to launch, and how.
type Suite struct {
	Launches int
	// Launcher goes before each benchmark's command; empty for none.
	Launcher []string
	// Limit is the longest that one launch may take.
	Limit time.Duration
	Cases []Case
}

// A Case is one command line of a benchmark.
type Case struct {
	// Name is unique in its suite.
	Name      string
	Benchmark string
	// Workers is 0 when the benchmark is left to choose.
	Workers int64
	Args    []string
	Env     map[string]string
	Limits  report.Limits
}

// The defaults of a suite file.
const (
	defaultLaunches = 10
	defaultLimit    = 30 * time.Minute
)

// MaxLaunches bounds the launches of one case.
const MaxLaunches = 1_000_000

// Load reads a suite file. An error names the file, and the line or the case.
func Load(path string) (*Suite, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := decode(text)
	if err != nil {
		return nil, located(path, err)
	}
	s, err := f.suite()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func (f file) suite() (*Suite, error) {
	s := &Suite{Launches: *cmp.Or(f.Launches, new(defaultLaunches)), Limit: defaultLimit}
	if s.Launches < 1 || s.Launches > MaxLaunches {
		return nil, fmt.Errorf("launches must be at least 1 and at most %d", MaxLaunches)
	}
	var err error
	if s.Launcher, err = words(f.Launcher); err != nil {
		return nil, fmt.Errorf("launcher: %w", err)
	}
	if f.Limit != "" {
		if s.Limit, err = time.ParseDuration(f.Limit); err != nil || s.Limit <= 0 {
			return nil, fmt.Errorf(`launch-limit is %q; want a positive duration such as "90s" or "2h"`, f.Limit)
		}
	}
	var total float64
	for _, t := range f.Tables {
		total += t.count()
	}
	if total > maxCases {
		return nil, fmt.Errorf("its axes make %s cases, and the limit is %s; shorten the lists, or split the suite",
			humanize.Commaf(total), humanize.Comma(maxCases))
	}
	origin := map[string]int{}
	for i, t := range f.Tables {
		cases, err := t.expand()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", strings.TrimSpace(fmt.Sprintf("case %d %s", i+1, t.Name)), err)
		}
		for _, c := range cases {
			if first := origin[c.Name]; first > 0 {
				return nil, fmt.Errorf("case %d gives the name %q, which case %d already gave; "+
					"set a name, or drop the repeated value", i+1, c.Name, first)
			}
			origin[c.Name] = i + 1
		}
		s.Cases = append(s.Cases, cases...)
	}
	if len(s.Cases) == 0 {
		return nil, errors.New("it has no cases; add a [[case]] table")
	}
	return s, nil
}
