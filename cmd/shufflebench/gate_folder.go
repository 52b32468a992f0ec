package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/suite"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
)

// A gateFolder is gate's --out. The empty one keeps nothing.
type gateFolder string

var (
	resultFiles  = [2]string{suite.BaseSide + ".json", suite.NewSide + ".json"}
	verdictFiles = map[string]string{"verdict.md": "markdown", "junit.xml": "junit", "verdict.json": "json"}
)

func (dir gateFolder) path(file string) string { return filepath.Join(string(dir), file) }

// prepare makes the folder. It refuses one in which the gate would replace a file
// that an earlier gate did not write, such as a stored baseline.
func (dir gateFolder) prepare(others cli.Paths) error {
	if dir == "" {
		return nil
	}
	files := append(resultFiles[:], slices.Sorted(maps.Keys(verdictFiles))...)
	for _, file := range files {
		others.Write("--out", dir.path(file))
	}
	if err := others.Check(); err != nil {
		return err
	}
	if err := os.MkdirAll(string(dir), 0o777); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	ours := true
	for _, file := range resultFiles {
		runs, err := report.Read(dir.path(file))
		ours = ours && err == nil && !slices.ContainsFunc(runs, func(r report.Run) bool { return r.Pair == nil })
	}
	for _, file := range files {
		if _, err := os.Stat(dir.path(file)); err == nil && !ours {
			return fmt.Errorf("--out: %s exists and is not from a gate; move it, or choose another folder",
				dir.path(file))
		}
		if err := report.CheckWritable(dir.path(file)); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
	}
	return nil
}

// save stores both sides' runs with write, and the verdict in each of its forms.
func (dir gateFolder) save(
	g *suite.Gate, verdict *gate.Comparison, write func(string, []report.Run) error,
) (err error) {
	if dir == "" {
		return nil
	}
	for i, side := range g.Sides {
		err = errors.Join(err, write(dir.path(resultFiles[i]), side.Runs))
	}
	for file, format := range verdictFiles {
		err = errors.Join(err,
			atomicfile.Write(dir.path(file), func(w io.Writer) error { return printVerdict(w, verdict, format) }))
	}
	return err
}
