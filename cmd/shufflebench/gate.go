package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/internal/suite"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
)

const aboutGate = `
Measures the cases of SUITE on two sides, and says whether the new side is slower, or needs more
memory, than the base. The sides are launched in pairs and take their iterations in turn, so both
meet the same noise. Undecided cases get more pairs until each has a verdict. With no flag that
tells the sides apart, it tests the machine against itself.

  shufflebench gate suite.toml --env LD_LIBRARY_PATH=/opt/ucx-new/lib --out gate
  shufflebench gate suite.toml --base-bin old/bin --bin new/bin
  shufflebench gate suite.toml --args=--enable-am

Exit status: 0 unchanged or improved, 1 a regression or a broken limit, 2 bad flags or input, 3 the
new side gave a wrong result, 4 it failed, 5 no verdict, 130 interrupted.`

type gateOptions struct {
	suiteFlags
	base, candidate suite.Side
	maxTime         time.Duration
	floor           float64
	launches        int
	format, out     string
}

func (o *gateOptions) define(f *cli.Flags) {
	f.Section("The base")
	defineSide(f, &o.base, suite.BaseSide+"-", "the new side's")
	f.Section("The new side")
	defineSide(f, &o.candidate, "", "beside this program, or on the PATH")
	f.Section("Cases")
	o.suiteFlags.define(f)
	f.Section("Verdict")
	cli.Value(f, &o.floor, "floor", "", "5%",
		"smallest `CHANGE` that counts, unless a case has its own", suite.ParseFloor)
	f.Duration(&o.maxTime, "max-time", "", "give up on the undecided cases after this `DURATION`")
	f.Between(&o.launches, "launches", "", 1, suite.MaxLaunches,
		"launch at least `N` pairs of each case, even if it is decided sooner")
	defineFormat(f, &o.format)
	f.Text(&o.out, "out", "", "keep both result files, and the verdict as Markdown, JUnit and JSON, in `DIR`")
}

func defineSide(f *cli.Flags, side *suite.Side, prefix, defaultBin string) {
	side.Env = map[string]string{}
	cli.Value(f, &side.Env, prefix+"env", "", "",
		"set the variable `NAME=VALUE`; repeat it for more", func(text string) (map[string]string, error) {
			name, value, ok := strings.Cut(text, "=")
			if !ok || !steering.IsName(name) {
				return nil, errors.New("want NAME=VALUE, as in UCX_TLS=tcp")
			}
			side.Env[name] = value
			return side.Env, nil
		})
	cli.Value(f, &side.Args, prefix+"args", "", "",
		"more flags for the benchmarks, as `WORDS` with a shell's quotes", func(text string) ([]string, error) {
			words, err := cli.Split(text)
			return append(side.Args, words...), err
		})
	f.Text(&side.Folder, prefix+"bin", "", "`DIR` that holds "+benchmarks.Programs()+" (default: "+defaultBin+")")
	f.Text(&side.Label, prefix+"label", "", "`TEXT` by which reports call this side")
}

func runGate(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o := gateOptions{maxTime: 30 * time.Minute, floor: gate.DefaultFloor}
	f := cli.NewFlags(name+" gate", aboutGate)
	o.define(f)
	if err := f.Parse(args, stdout, stderr); err != nil {
		return err
	}
	s, err := o.load(f)
	if err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	if o.dryRun {
		listCases(stdout, s, suite.BaseSide+": ", &o.base)
		listCases(stdout, s, suite.NewSide+": ", &o.candidate)
		return nil
	}
	g := &suite.Gate{Suite: s, Sides: [2]*suite.Side{&o.base, &o.candidate}, Floor: o.floor, FewestPairs: o.launches}
	out := gateFolder(o.out)
	if err = s.CheckLauncher(); err == nil {
		paths := s.Paths(g.Sides[:]...)
		paths.Read("the suite", f.Arg(0))
		err = out.prepare(paths)
	}
	if err == nil {
		g.Scratch, err = makeScratch(s, cmp.Or(o.out, "."))
	}
	if err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	defer os.RemoveAll(g.Scratch)
	if err := o.findPrograms(ctx, g, stderr); err != nil {
		return exit.Wrap(exit.BadInput, err)
	}

	began := time.Now()
	limited, cancel := context.WithTimeout(ctx, o.maxTime)
	defer cancel()
	g.Run(limited, func(step suite.PairStep) {
		showPair(stderr, step, time.Since(began))
		if step.Verdict == nil {
			return
		}
		// A full disk may clear; the last save decides, and rescues the runs.
		if err := out.save(g, step.Verdict, report.Write); err != nil {
			fmt.Fprintf(stderr, "%s: %v; going on\n", name, err)
		}
	})
	verdict := g.Verdict()
	if ctx.Err() != nil {
		return interruptedGate(g, out, verdict)
	}
	if limited.Err() != nil {
		fmt.Fprintf(stderr, "%s: stopped at --max-time %v\n", name, o.maxTime)
	}
	unsaved := out.save(g, verdict, saveOrRescue)
	err = conclude(stdout, verdict, o.format)
	return errors.Join(err, unsaved) // a verdict's status goes before that of a lost file
}

// findPrograms makes both sides' folders absolute. The base's is the new side's unless given.
func (o *gateOptions) findPrograms(ctx context.Context, g *suite.Gate, stderr io.Writer) (err error) {
	if o.candidate.Folder, err = findPrograms(ctx, o.candidate.Folder, g.Cases, g.Scratch, stderr); err != nil {
		return err
	}
	folder := cmp.Or(o.base.Folder, o.candidate.Folder)
	if o.base.Folder, err = findPrograms(ctx, folder, g.Cases, g.Scratch, stderr); err != nil {
		return err
	}
	fmt.Fprintf(stderr, "%s: benchmarks from %s\n", suite.BaseSide, o.base.Folder)
	fmt.Fprintf(stderr, "%s: benchmarks from %s\n", suite.NewSide, o.candidate.Folder)
	return nil
}

func interruptedGate(g *suite.Gate, out gateFolder, verdict *gate.Comparison) error {
	if out == "" || len(g.Sides[0].Runs)+len(g.Sides[1].Runs) == 0 {
		return exit.Errorf(exit.Interrupted, "interrupted")
	}
	if err := out.save(g, verdict, saveOrRescue); err != nil {
		return exit.Errorf(exit.Interrupted, "interrupted; %w", err)
	}
	return exit.Errorf(exit.Interrupted, "interrupted; what was measured is in %s", out)
}

// showPair prints a line for each pair, which reads as well in a CI log as on a terminal.
func showPair(w io.Writer, step suite.PairStep, elapsed time.Duration) {
	if step.Whole != "" {
		fmt.Fprintf(w, "%s: pairing whole launches without turns, because %s\n", step.Case.Name, step.Whole)
	}
	var sides []string
	for _, runs := range step.Runs {
		if len(runs) > 0 {
			sides = append(sides, cmp.Or(runs[0].Label, runs[0].Pair.Side)+" "+brief(runs))
		}
	}
	fmt.Fprintf(w, "[%v] %s, pair %d: %s\n",
		elapsed.Round(time.Second), step.Case.Name, step.Pair, strings.Join(sides, ", "))
}

func saveOrRescue(path string, runs []report.Run) error { return cli.SaveResults(path, runs, nil) }
