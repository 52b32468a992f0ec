package suite

import (
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/report"
)

// workersWord stands for a case's number of workers in a launcher.
const workersWord = "{workers}"

// Program returns the name of the command that runs the case.
func (c Case) Program() string { return c.traits().Program() }

func (c Case) traits() benchmarks.Benchmark { return benchmarks.Named(c.Benchmark) }

// workers returns how many the case runs with, or 0 if only the benchmark can tell.
func (c Case) workers() int64 { return cmp.Or(c.Workers, c.traits().DefaultWorkers) }

// CheckLauncher refuses a launcher that cannot start every case.
func (s *Suite) CheckLauncher() error {
	if len(s.Launcher) == 0 {
		return nil
	}
	if _, err := exec.LookPath(s.Launcher[0]); err != nil {
		return fmt.Errorf("the launcher %s is not an installed program; install it, or give its full path",
			s.Launcher[0])
	}
	for _, c := range s.Cases {
		if c.workers() == 0 && s.countsWorkers() {
			return fmt.Errorf("the launcher uses %s, but the case %s sets no workers", workersWord, c.Name)
		}
	}
	return nil
}

func (s *Suite) countsWorkers() bool {
	return slices.ContainsFunc(s.Launcher, func(word string) bool { return strings.Contains(word, workersWord) })
}

// startsRanks reports whether the launcher starts a process for each rank, which
// then need a file to meet through. One such as taskset only wraps the command.
func (s *Suite) startsRanks() bool {
	return s.countsWorkers() || slices.ContainsFunc(s.Launcher, func(word string) bool {
		name, _, _ := strings.Cut(filepath.Base(word), ".") // mpirun.openmpi
		return name == "mpirun" || name == "mpiexec" || name == "srun"
	})
}

// Command returns the command line that repeats a case on a side by hand. It holds no secret.
func (s *Suite) Command(c Case, side *Side) []string {
	run := report.Run{Benchmark: c.Benchmark, Command: s.recorded(c, side), Environment: side.variables(c)}
	return run.Repeat()
}

// recorded returns the command that a result file holds.
func (s *Suite) recorded(c Case, side *Side) []string {
	args := steering.PublicArguments(s.arguments(c, side, ""))
	return slices.Concat(steering.PublicWords(s.launcher(c)), []string{c.Program()}, args)
}

func (s *Suite) launcher(c Case) (words []string) {
	for _, word := range s.Launcher {
		words = append(words, strings.ReplaceAll(word, workersWord, strconv.FormatInt(cmp.Or(c.workers(), 2), 10)))
	}
	return words
}

// arguments puts the side's after the case's, where they win.
func (s *Suite) arguments(c Case, side *Side, scratch string) []string {
	args := slices.Concat(c.Args, side.Args)
	if s.startsRanks() {
		args = append(args, "--server-file", filepath.Join(scratch, "server.json"))
	}
	return args
}

// variables returns those that the case and the side set. The side's win.
func (side *Side) variables(c Case) map[string]string {
	variables := map[string]string{}
	maps.Copy(variables, c.Env)
	maps.Copy(variables, side.Env)
	return variables
}

// Paths returns what the cases read and write on these sides, as far as their flags are
// spelt in full. All count as reads: each launch checks its own writes.
func (s *Suite) Paths(sides ...*Side) (paths cli.Paths) {
	seen := map[[3]string]bool{}
	for _, c := range s.Cases {
		for _, side := range sides {
			args := append(slices.Concat(c.Args, side.Args), "")
			for i, arg := range args[:len(args)-1] {
				flag, value, joined := strings.Cut(arg, "=")
				if !joined {
					value = args[i+1]
				}
				key := [3]string{c.Benchmark, flag, value}
				if seen[key] {
					continue
				}
				seen[key] = true
				switch role := "the suite's " + flag; {
				case strings.HasPrefix(flag, "--") && slices.Contains(c.traits().TableFlags, flag[2:]):
					paths.ReadTable(role, value)
				case flag == "--trace":
					paths.Read(role, value)
				case flag == "--profile":
					for rank := range min(max(c.Workers, 2), harness.MaxWorkers) {
						paths.Read(role, harness.ProfilePath(value, int(rank)))
					}
				}
			}
		}
	}
	return paths
}
