package main

import (
	"cmp"
	"crypto/rand"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/report"
)

// A resultFile is where run saves a side's runs, after every launch. If its path holds
// earlier results, they are replaced only by a run that ended and measured something.
// Until then the new runs go to a file beside it.
type resultFile struct {
	path  string
	aside string // empty if the runs go to path itself
}

func newResultFile(path string) *resultFile {
	f := &resultFile{path: path}
	if info, err := os.Stat(path); err != nil || info.Size() == 0 || isStream(path) {
		return f
	}
	if earlier, err := report.Read(path); err != nil || hasFigures(earlier) {
		stem := strings.TrimSuffix(atomicfile.RealPath(path), ".json")
		f.aside = stem + ".unfinished-" + strings.ToLower(rand.Text()[:6]) + ".json"
	}
	return f
}

func hasFigures(runs []report.Run) bool {
	return slices.ContainsFunc(runs, func(r report.Run) bool { return !r.Failed() })
}

// current returns where this run's results are.
func (f *resultFile) current() string { return cmp.Or(f.aside, f.path) }

// update saves the runs so far, unless the file can be written only once.
func (f *resultFile) update(runs []report.Run) error {
	if isStream(f.path) {
		return nil
	}
	return report.Write(f.current(), runs)
}

// finish saves the runs for the last time. With none, it writes nothing.
func (f *resultFile) finish(runs []report.Run, ended bool, stdout io.Writer) error {
	if len(runs) == 0 {
		f.aside = ""
		return nil
	}
	if !ended || !hasFigures(runs) {
		return cli.SaveResults(f.current(), runs, stdout)
	}
	if err := cli.SaveResults(f.path, runs, stdout); err != nil || f.aside == "" {
		return err
	}
	os.Remove(f.aside) // only a copy by now
	f.aside = ""
	return nil
}

// isStream reports whether path can be written only once.
func isStream(path string) bool { return path == "-" || atomicfile.IsStream(path) }
