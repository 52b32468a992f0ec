package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/export"
	"github.com/shufflebench/shufflebench/report/publish"
)

const aboutReport = `
Turns stored results into a Markdown report, or exports them. It needs no GPU. Results of the same
case from several commits or days are a history: the report shows the latest, and the trend.

Formats:
  markdown        the full report; with --out, as linked pages with plots
  compact         the summary, for a pull-request comment or a job summary
  text            the summary, for a terminal
  go              the Go benchmark format, for benchstat
  junit           JUnit XML
  csv             a row for each run
  action-smaller  time and peak memory, for github-action-benchmark's customSmallerIsBetter
  action-bigger   throughput and bandwidth, for its customBiggerIsBetter`

var formats = map[string]func(io.Writer, []report.Run) error{
	"markdown":       publish.Markdown,
	"compact":        func(w io.Writer, runs []report.Run) error { return publish.Summary(w, runs, true) },
	"text":           func(w io.Writer, runs []report.Run) error { return publish.Summary(w, runs, false) },
	"go":             export.GoBenchmark,
	"junit":          export.JUnit,
	"csv":            export.CSV,
	"action-smaller": export.SmallerIsBetter,
	"action-bigger":  export.BiggerIsBetter,
}

func makeReport(_ context.Context, args []string, stdout, stderr io.Writer) error {
	format, out := "markdown", ""
	f := cli.NewFlags(name+" report", aboutReport)
	f.Operands = "FILE_OR_FOLDER..."
	f.Section("Flags")
	f.Text(&out, "out", "o", "write report.md, details/ and plots/ to `DIR`, in place of standard output")
	f.Choice(&format, "format", "", "`FORMAT` of the output", slices.Sorted(maps.Keys(formats))...)
	if err := f.Parse(args, stdout, stderr); err != nil {
		return err
	}
	switch {
	case f.NArg() == 0:
		return exit.Errorf(exit.BadInput, "name the result files, or folders of them, to report on; see --help")
	case out != "" && format != "markdown":
		return exit.Errorf(exit.BadInput,
			"--out writes the full report; --format %s goes to standard output, so redirect it to a file", format)
	}
	runs, err := readAll(f.Args())
	if err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	if out == "" {
		return cli.UnlessClosed(formats[format](stdout, runs))
	}
	path, err := publish.Folder(out, runs)
	if err != nil {
		return exit.Errorf(exit.BadInput, "--out: %w", err)
	}
	_, err = fmt.Fprintln(stdout, escape.Line(path))
	return cli.UnlessClosed(err)
}

// readAll reads each file once, however many of the paths lead to it.
func readAll(paths []string) ([]report.Run, error) {
	var all []report.Run
	readBy := map[string]int{}
	for i, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		runs, err := report.Read(path)
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			inside, _ := filepath.Rel(path, run.File)
			file := filepath.Join(absolute, inside)
			if first, seen := readBy[file]; !seen || first == i {
				readBy[file], all = i, append(all, run)
			}
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("there are no runs in %s", strings.Join(paths, ", "))
	}
	return all, nil
}
