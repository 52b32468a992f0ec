package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/export"
	"github.com/shufflebench/shufflebench/report/gate"
)

const aboutCompare = `
Says whether NEW is slower, or needs more memory, than BASE. Each is a result file or a folder of
them. One sample is one launch's median, so each case needs several launches on both sides.

Exit status: 0 unchanged or improved, 1 regression, 2 bad flags or input, 3 a new launch gave a
wrong result, 4 a new launch failed, 5 no verdict (too few launches, too noisy, not comparable or a
case missing).`

func compare(_ context.Context, args []string, stdout, stderr io.Writer) error {
	var o gate.Options
	format, markdown := "text", false
	f := cli.NewFlags(name+" compare", aboutCompare)
	f.Operands = "BASE NEW"
	f.Section("Flags")
	cli.Value(f, &o.Floor, "floor", "", "5%", "smallest `CHANGE` that counts, as in 5% or 0.05", parseFloor)
	f.Choice(&format, "format", "", "`FORM` of the output: text, markdown, compact (Markdown for a pull-request comment) or junit",
		"text", "markdown", "compact", "junit")
	f.Switch(&markdown, "markdown", "", "the same as --format markdown")
	if err := f.Parse(args, stdout, stderr); err != nil {
		return err
	}
	switch {
	case f.NArg() != 2:
		return exit.Errorf(exit.BadInput, "compare takes BASE and NEW, each a result file or a folder of them; see --help")
	case markdown && format == "junit":
		return exit.Errorf(exit.BadInput, "--markdown and --format junit both want standard output; drop one of them")
	}
	base, baseErr := report.Read(f.Arg(0))
	candidate, newErr := report.Read(f.Arg(1))
	if err := errors.Join(baseErr, newErr); err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	if err := separate(base, candidate); err != nil {
		return err
	}

	c := gate.Compare(base, candidate, o)
	var err error
	if format == "junit" {
		err = export.ComparisonJUnit(stdout, c)
	} else {
		err = c.Print(stdout, gate.PrintOptions{Markdown: markdown || format != "text", Compact: format == "compact"})
	}
	if status := c.ExitStatus(); err == nil && status != exit.Done {
		return exit.Errorf(status, "%s", strings.ToLower(c.Outcome()))
	}
	return err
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

// parseFloor refuses a bare 5, which could mean 5% or 500%.
func parseFloor(text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	floor, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	limit := 1.0
	if percent {
		floor, limit = floor/100, 100
	}
	if err != nil || !(floor > 0 && floor < limit) {
		return 0, errors.New("want a positive percentage such as 5%, or a fraction below 1 such as 0.05")
	}
	return floor, nil
}
