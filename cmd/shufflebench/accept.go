package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/suite"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
)

const aboutAccept = `
Makes RESULT, a result file or a folder of them, the baseline that compare holds later results
against. BASELINE is a file, which is made or replaced. A case that failed is never accepted.

  shufflebench accept tonight.json baseline.json
  shufflebench accept tonight.json baseline.json --only '^pingpong'`

func accept(_ context.Context, args []string, stdout, stderr io.Writer) error {
	var only *regexp.Regexp
	f := cli.NewFlags(name+" accept", aboutAccept)
	f.Operands = "RESULT BASELINE"
	f.Section("Flags")
	cli.Value(f, &only, "only", "", "",
		"accept only the cases whose names match `REGEXP`, and keep the baseline's others", regexp.Compile)
	if err := f.Parse(args, stdout, stderr); err != nil {
		return err
	}
	if f.NArg() != 2 {
		return exit.Errorf(exit.BadInput, "accept takes RESULT and BASELINE; see --help")
	}
	path := f.Arg(1)
	baseline, names, err := accepted(f.Arg(0), path, only)
	if err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	if err := report.Write(path, baseline); err != nil {
		return err
	}
	for _, name := range names {
		fmt.Fprintf(stdout, "accepted %q into %s\n", name, escape.Line(path))
	}
	return nil
}

// accepted returns the new baseline and the names of the cases that it took.
func accepted(resultPath, baselinePath string, only *regexp.Regexp) ([]report.Run, []string, error) {
	results, err := report.Read(resultPath)
	if err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(results, func(r report.Run) bool { return atomicfile.SameFile(r.File, baselinePath) }) {
		return nil, nil, fmt.Errorf("%s is part of both RESULT and BASELINE; name only the new results", baselinePath)
	}
	if holdsSide(results, suite.BaseSide) && holdsSide(results, suite.NewSide) {
		return nil, nil, fmt.Errorf("%s holds both sides of a gate; name its %s.json", resultPath, suite.NewSide)
	}
	if err := report.CheckWritable(baselinePath); err != nil {
		return nil, nil, err
	}
	if isStream(baselinePath) {
		return nil, nil, errors.New("BASELINE must be a file, since it is read as well as written")
	}
	// What is not a result file is somebody's other work, and stays.
	baseline, err := report.Read(baselinePath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%w; to replace it all the same, delete it first", err)
	}
	return gate.Accept(baseline, results, only)
}

func holdsSide(runs []report.Run, side string) bool {
	return slices.ContainsFunc(runs, func(r report.Run) bool { return r.Pair != nil && r.Pair.Side == side })
}
