package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/suite"
)

// suiteFlags are those with which run and gate choose and start a suite's cases.
type suiteFlags struct {
	launcher []string
	only     *regexp.Regexp
	dryRun   bool
}

func (o *suiteFlags) define(f *cli.Flags) {
	f.Operands = "SUITE"
	cli.Value(f, &o.only, "only", "", "", "run only the cases whose names match `REGEXP`", regexp.Compile)
	cli.Value(f, &o.launcher, "launcher", "", "",
		"`COMMAND` to start each launch through, in place of the suite's; {workers} is the case's", cli.Split)
	f.Switch(&o.dryRun, "dry-run", "", "list the cases and their commands, and stop")
}

// load reads the suite, and lets the flags override it.
func (o *suiteFlags) load(f *cli.Flags) (*suite.Suite, error) {
	if f.NArg() != 1 {
		return nil, fmt.Errorf("%s takes one suite file, such as ci/suites/smoke.toml; see --help",
			strings.TrimPrefix(f.Name(), name+" "))
	}
	s, err := suite.Load(f.Arg(0))
	if err != nil {
		return nil, err
	}
	if f.Changed("launcher") {
		s.Launcher = o.launcher
	}
	if o.only != nil {
		s.Cases = slices.DeleteFunc(s.Cases, func(c suite.Case) bool { return !o.only.MatchString(c.Name) })
		if len(s.Cases) == 0 {
			return nil, fmt.Errorf("--only %q matches no case; --dry-run without it lists them", o.only)
		}
	}
	return s, nil
}

// listCases is a dry run.
func listCases(w io.Writer, s *suite.Suite, prefix string, side *suite.Side) {
	for _, c := range s.Cases {
		fmt.Fprintf(w, "%s%s: %s\n", prefix, escape.Line(c.Name), escape.Shell(s.Command(c, side)))
	}
}

// makeScratch makes a folder for the launches' files. Under a launcher it lies in
// the results' folder, since other hosts do not see this one's /tmp.
func makeScratch(s *suite.Suite, results string) (string, error) {
	parent := os.TempDir()
	if len(s.Launcher) > 0 {
		parent = results
	}
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, ".shufflebench-")
}
