package main

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/suite"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
)

const aboutCompare = `
Says whether NEW is slower, or needs more memory, than BASE. Each is a result file or a folder of
them. One sample is one launch's median, so each case needs several launches on both sides.
The two files of a gate keep their pairs, and give the gate's verdict again.

Exit status: 0 unchanged or improved, 1 a regression or a broken limit, 2 bad flags or input, 3 a new
launch gave a wrong result, 4 a new launch failed, 5 no verdict (too few launches, too noisy, not
comparable or a case missing).`

func compare(_ context.Context, args []string, stdout, stderr io.Writer) error {
	var o gate.Options
	var format string
	var markdown bool
	f := cli.NewFlags(name+" compare", aboutCompare)
	f.Operands = "BASE NEW"
	f.Section("Flags")
	cli.Value(f, &o.Floor, "floor", "", "",
		"smallest `CHANGE` that counts, as in 5% or 0.05, unless a case has its own (default: the gate's, or 5%)",
		suite.ParseFloor)
	f.Between(&o.Last, "last", "", 1, math.MaxInt32, "of a history as BASE, take only each case's latest `N` points")
	f.Switch(&o.AllowNew, "allow-new", "", "a case that BASE lacks does not decide the exit status")
	defineFormat(f, &format)
	f.Switch(&markdown, "markdown", "", "the same as --format markdown")
	if err := f.Parse(args, stdout, stderr); err != nil {
		return err
	}
	switch {
	case f.NArg() != 2:
		return exit.Errorf(exit.BadInput,
			"compare takes BASE and NEW, each a result file or a folder of them; see --help")
	case markdown && (format == "junit" || format == "json"):
		return exit.Errorf(exit.BadInput, "--markdown and --format %s both want standard output; drop one of them",
			format)
	case markdown && format == "text":
		format = "markdown"
	}
	base, baseErr := report.Read(f.Arg(0))
	candidate, newErr := report.Read(f.Arg(1))
	if err := errors.Join(baseErr, newErr); err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	if err := separate(base, candidate); err != nil {
		return err
	}
	return conclude(stdout, gate.Compare(base, candidate, o), format)
}

// separate refuses a base that holds the new results among others, as when they
// were saved into a history before the comparison: they would pull it their way.
func separate(base, candidate []report.Run) error {
	baseFiles, newFiles := files(base), files(candidate)
	var shared []string
	for path, info := range newFiles {
		for _, other := range baseFiles {
			if os.SameFile(info, other) {
				shared = append(shared, path)
				break
			}
		}
	}
	if len(shared) == 0 || len(shared) == len(baseFiles) && len(shared) == len(newFiles) {
		return nil // results against themselves show how noisy they are
	}
	return exit.Errorf(exit.BadInput, "%s is part of both BASE and NEW; move it out of one of them", slices.Min(shared))
}

func files(runs []report.Run) map[string]os.FileInfo {
	infos := map[string]os.FileInfo{}
	for _, run := range runs {
		if infos[run.File] == nil {
			infos[run.File], _ = os.Stat(run.File) // SameFile is false for nil
		}
	}
	return infos
}
