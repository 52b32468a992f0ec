package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/suite"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/publish"
)

// A session is one run of a suite: its progress, its saving and its outcome.
type session struct {
	suite *suite.Suite
	// sides ends with the build under test.
	sides          []*side
	stdout, stderr io.Writer
}

// A side is a build and the file that its results go to.
type side struct {
	suite.Side
	prefix string
	file   *resultFile
}

func (s *session) run(ctx context.Context, scratch string) error {
	var sides []*suite.Side
	for _, side := range s.sides {
		sides = append(sides, &side.Side)
		fmt.Fprintf(s.stderr, "%sbenchmarks from %s\n", side.prefix, side.Folder)
	}
	err := s.suite.Run(ctx, sides, scratch, func(step suite.Step) error {
		side := s.sides[slices.Index(sides, step.Side)]
		s.show(side, step)
		// A full disk may clear; the last save decides, and rescues the runs.
		if err := side.file.update(side.Runs); err != nil {
			fmt.Fprintf(s.stderr, "%s: %v; going on\n", name, err)
		}
		return ctx.Err()
	})
	var unsaved error
	for _, side := range s.sides {
		unsaved = errors.Join(unsaved, side.file.finish(side.Runs, err == nil, s.stdout))
		if unsaved == nil && side.file.aside != "" {
			fmt.Fprintf(s.stderr, "%s: the earlier results in %s are kept; this run's are in %s\n",
				name, side.file.path, side.file.aside)
		}
	}
	last := s.sides[len(s.sides)-1]
	switch {
	case err != nil && unsaved != nil:
		return exit.Errorf(exit.Interrupted, "interrupted; %w", unsaved)
	case err != nil && len(last.Runs) > 0:
		return exit.Errorf(exit.Interrupted, "interrupted; what was measured is in %s", last.file.current())
	case err != nil || unsaved != nil:
		return errors.Join(err, unsaved)
	}
	if !slices.ContainsFunc(s.sides, func(side *side) bool { return isStream(side.file.path) }) {
		if err := cli.UnlessClosed(publish.Summary(s.stdout, last.Runs, false)); err != nil {
			return err
		}
	}
	if len(s.sides) > 1 {
		fmt.Fprintf(s.stderr, "for the verdict: %s\n", escape.Shell([]string{
			name, "compare", s.sides[0].file.current(), last.file.current(),
		}))
	}
	// As in compare, a wrong result goes before a broken limit, and that before a failure.
	failures, breaches := s.outcome(), checkLimits(last.Runs)
	if exit.Status(failures) == exit.WrongResult {
		return errors.Join(failures, breaches)
	}
	return errors.Join(breaches, failures)
}

// checkLimits returns an error for each case that breaks a limit. With no base to
// compare against, nothing else can be a regression.
func checkLimits(runs []report.Run) (err error) {
	for _, c := range gate.Compare(nil, runs, gate.Options{}).Cases {
		if c.Verdict == gate.Regressed {
			err = errors.Join(err, exit.Errorf(exit.Regression, "%s: %s", c.Label, c.Reason))
		}
	}
	return err
}

// show prints a line for each launch, which reads as well in a CI log as on a
// terminal.
func (s *session) show(side *side, step suite.Step) {
	var left string
	if step.Done < step.Total {
		left = fmt.Sprintf(", about %v left", max(step.Left.Round(time.Second), time.Second))
	}
	fmt.Fprintf(s.stderr, "[%d/%d%s] %s%s: %s\n",
		step.Done, step.Total, left, side.prefix, step.Case.Name, brief(step.Runs))
}

// brief sums up one launch.
func brief(runs []report.Run) string {
	switch first := &runs[0]; {
	case first.Failed():
		return "FAILED: " + first.Failure()
	case len(runs) > 1:
		return fmt.Sprintf("%d sizes", len(runs))
	default:
		return fmt.Sprintf("%.4g ms", first.Percentile(50)/1e6)
	}
}

// outcome gives the status of the gravest failure, if any launch failed.
func (s *session) outcome() error {
	var statuses []int
	for _, side := range s.sides {
		for _, run := range side.Runs {
			if run.Failed() {
				statuses = append(statuses, run.ExitStatus)
			}
		}
	}
	if len(statuses) == 0 {
		return nil
	}
	status := exit.RunFailed
	switch {
	case slices.Contains(statuses, exit.WrongResult) || slices.Contains(statuses, exit.Done):
		status = exit.WrongResult // Done: it finished, but was not verified
	case slices.Max(statuses) == exit.BadInput:
		status = exit.BadInput
	}
	return exit.Errorf(status, "%d of the launches failed; the result file says why", len(statuses))
}
