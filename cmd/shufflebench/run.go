package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/suite"
	"github.com/shufflebench/shufflebench/report"
)

const aboutRun = `
Launches each case of SUITE, a TOML file, afresh several times, interleaved. A case that fails is
recorded and the rest go on. The result file is saved after every launch, so Ctrl-C loses nothing.

  shufflebench run ci/suites/cpu.toml --json new.json
  shufflebench run cluster.toml --json new.json --launcher 'mpirun -n {workers}'

Exit status: 0 done, 1 a case broke its max-time or min-bandwidth, 2 bad flags or input, 3 a wrong
result, 4 a launch failed, 130 interrupted.`

type runOptions struct {
	suiteFlags
	json, bin, label, baseJSON, baseBin string
	launches                            int
}

func runSuite(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var o runOptions
	f := cli.NewFlags(name+" run", aboutRun)
	f.Section("Flags")
	f.ResultFile(&o.json, "json", "write the result `FILE`; - is standard output")
	f.Between(&o.launches, "launches", "", 1, suite.MaxLaunches,
		"`N` launches of each case (default: the suite's, or 10)")
	f.Text(&o.label, "label", "", "`TEXT` by which reports call these results, and keep them apart from others")
	o.define(f)
	f.Text(&o.bin, "bin", "",
		"`DIR` that holds "+benchmarks.Programs()+" (default: beside this program, or on the PATH)")
	f.Text(&o.baseBin, "base-bin", "", "`DIR` of a second build, to alternate with the first")
	f.ResultFile(&o.baseJSON, "base-json", "result `FILE` of the second build")
	if err := f.Parse(args, stdout, stderr); err != nil {
		return err
	}
	s, err := o.load(f)
	if err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	s.Launches = cmp.Or(o.launches, s.Launches)
	if o.dryRun {
		listCases(stdout, s, "", &suite.Side{})
		return nil
	}
	if err := errors.Join(o.checkOutputs(s, f.Arg(0)), s.CheckLauncher()); err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	results := "."
	if !isStream(o.json) {
		results = filepath.Dir(o.json)
	}
	scratch, err := makeScratch(s, results)
	if err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	defer os.RemoveAll(scratch)

	session := session{suite: s, stdout: stdout, stderr: stderr}
	if o.baseBin != "" {
		session.sides = append(session.sides, &side{
			prefix: suite.BaseSide + ": ", file: newResultFile(o.baseJSON), Side: suite.Side{Folder: o.baseBin},
		})
	}
	session.sides = append(session.sides, &side{
		file: newResultFile(o.json), Side: suite.Side{Folder: o.bin, Label: o.label},
	})
	for _, side := range session.sides {
		if side.Folder, err = findPrograms(ctx, side.Folder, s.Cases, scratch, stderr); err != nil {
			return exit.Wrap(exit.BadInput, err)
		}
	}
	return session.run(ctx, scratch)
}

func (o *runOptions) checkOutputs(s *suite.Suite, suitePath string) error {
	switch {
	case o.json == "":
		return errors.New("say where the results go with --json FILE")
	case (o.baseBin == "") != (o.baseJSON == ""):
		return errors.New("--base-bin and --base-json go together: a second build, and the file for its results")
	case o.baseJSON != "" && atomicfile.SameFile(o.json, o.baseJSON):
		return errors.New("--json and --base-json name the same file; give each build its own")
	}
	paths := s.Paths(&suite.Side{})
	paths.Read("the suite", suitePath)
	readPrograms(&paths, o.bin, o.baseBin)
	paths.Write("--json", o.json)
	paths.Write("--base-json", o.baseJSON)
	if err := paths.Check(); err != nil {
		return err
	}
	for _, path := range []string{o.json, o.baseJSON} {
		if path == "" || path == "-" {
			continue
		}
		if err := report.CheckWritable(path); err != nil {
			return err
		}
	}
	return nil
}

// readPrograms adds the benchmarks in the given folders.
func readPrograms(paths *cli.Paths, folders ...string) {
	for _, folder := range folders {
		for _, b := range benchmarks.All {
			if folder != "" {
				paths.Read("the program", filepath.Join(folder, b.Program()))
			}
		}
	}
}
