package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/suite"
	"github.com/shufflebench/shufflebench/report"
)

const aboutRun = `
Launches each case of SUITE, a TOML file, afresh several times, interleaved. A case that fails is
recorded and the rest go on. The result file is saved after every launch, so Ctrl-C loses nothing.

  shufflebench run ci/suites/cpu.toml --json new.json
  shufflebench run ci/suites/cpu.toml --json new.json --base-bin old/bin --base-json base.json
  shufflebench run cluster.toml --json new.json --launcher 'mpirun -n {workers}'

Exit status: 0 done, 2 bad flags or input, 3 a wrong result, 4 a launch failed, 130 interrupted.`

type runOptions struct {
	json, bin, baseJSON, baseBin string
	launches                     int
	launcher                     []string
	only                         *regexp.Regexp
	dryRun                       bool
}

func runSuite(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var o runOptions
	f := cli.NewFlags(name+" run", aboutRun)
	f.Operands = "SUITE"
	f.Section("Flags")
	f.Text(&o.json, "json", "", "write the result `FILE`; - is standard output")
	f.Between(&o.launches, "launches", "", 1, 1_000_000, "`N` launches of each case (default: the suite's, or 10)")
	cli.Value(f, &o.only, "only", "", "", "run only the cases whose names match `REGEXP`", regexp.Compile)
	cli.Value(f, &o.launcher, "launcher", "", "", "`COMMAND` to start each launch through, in place of the suite's; {workers} is the case's", suite.Split)
	f.Text(&o.bin, "bin", "", "`DIR` that holds merge-bench and sendrecv-bench (default: beside this program, or on the PATH)")
	f.Text(&o.baseBin, "base-bin", "", "`DIR` of a second build, to alternate with the first")
	f.Text(&o.baseJSON, "base-json", "", "result `FILE` of the second build")
	f.Switch(&o.dryRun, "dry-run", "", "list the cases and their commands, and stop")
	if err := f.Parse(args, stdout, stderr); err != nil {
		return err
	}
	s, err := o.load(f)
	if err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	if o.dryRun {
		for _, c := range s.Cases {
			fmt.Fprintf(stdout, "%s: %s\n", c.Name, strings.Join(s.Command(c), " "))
		}
		return nil
	}
	if err := errors.Join(o.checkOutputs(f.Arg(0)), s.CheckLauncher()); err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	scratch, err := o.scratch(s)
	if err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	defer os.RemoveAll(scratch)

	session := session{suite: s, stdout: stdout, stderr: stderr}
	if o.baseBin != "" {
		session.sides = append(session.sides, &side{label: "base: ", path: o.baseJSON, Build: suite.Build{Folder: o.baseBin}})
	}
	session.sides = append(session.sides, &side{path: o.json, Build: suite.Build{Folder: o.bin}})
	for _, side := range session.sides {
		if side.Folder, err = findPrograms(ctx, side.Folder, s.Cases, scratch, stderr); err != nil {
			return exit.Wrap(exit.BadInput, err)
		}
	}
	return session.run(ctx, scratch)
}

// load reads the suite, and lets the flags override it.
func (o *runOptions) load(f *cli.Flags) (*suite.Suite, error) {
	if f.NArg() != 1 {
		return nil, errors.New("run takes one suite file, such as ci/suites/smoke.toml; see --help")
	}
	s, err := suite.Load(f.Arg(0))
	if err != nil {
		return nil, err
	}
	if o.launches > 0 {
		s.Launches = o.launches
	}
	if f.Changed("launcher") {
		s.Launcher = o.launcher
	}
	if o.only != nil {
		if s.Cases = slices.DeleteFunc(s.Cases, func(c suite.Case) bool { return !o.only.MatchString(c.Name) }); len(s.Cases) == 0 {
			return nil, fmt.Errorf("--only %q matches no case; --dry-run without it lists them", o.only)
		}
	}
	return s, nil
}

func (o *runOptions) checkOutputs(suitePath string) error {
	switch {
	case o.json == "":
		return errors.New("say where the results go with --json FILE")
	case (o.baseBin == "") != (o.baseJSON == ""):
		return errors.New("--base-bin and --base-json go together: a second build, and the file for its results")
	case o.baseJSON != "" && samePath(o.json, o.baseJSON):
		return errors.New("--json and --base-json name the same file; give each build its own")
	}
	for _, path := range []string{o.json, o.baseJSON} {
		if path == "" || path == "-" {
			continue
		}
		if samePath(path, suitePath) {
			return fmt.Errorf("the results would overwrite the suite %s; name another file", suitePath)
		}
		if err := report.CheckWritable(path); err != nil {
			return err
		}
	}
	return nil
}

func samePath(a, b string) bool {
	infoA, _ := os.Stat(a)
	infoB, _ := os.Stat(b)
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b || os.SameFile(infoA, infoB)
}

// scratch makes a folder for the launches' files. Under a launcher it lies
// beside the result file, since other hosts do not see this one's /tmp.
func (o *runOptions) scratch(s *suite.Suite) (string, error) {
	parent := os.TempDir()
	if len(s.Launcher) > 0 {
		parent = "."
		if !isStream(o.json) {
			parent = filepath.Dir(o.json)
		}
	}
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, ".shufflebench-")
}
