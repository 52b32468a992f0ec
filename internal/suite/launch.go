package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/report"
)

// workersWord stands for a case's number of workers in a launcher.
const workersWord = "{workers}"

// Program returns the name of the command that runs the case.
func (c Case) Program() string { return c.Benchmark + "-bench" }

// CheckLauncher refuses a launcher that cannot start every case.
func (s *Suite) CheckLauncher() error {
	if len(s.Launcher) == 0 {
		return nil
	}
	if _, err := exec.LookPath(s.Launcher[0]); err != nil {
		return fmt.Errorf("the launcher %s is not an installed program; install it, or give its full path", s.Launcher[0])
	}
	for _, c := range s.Cases {
		if c.Workers == 0 && c.Benchmark == report.Merge && s.countsWorkers() {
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

// Command returns the command line that repeats a case by hand.
func (s *Suite) Command(c Case) []string { return s.command(c, c.Program(), "") }

func (s *Suite) command(c Case, program, scratch string) []string {
	var words []string
	for _, word := range s.Launcher {
		words = append(words, strings.ReplaceAll(word, workersWord, strconv.FormatInt(cmp.Or(c.Workers, 2), 10)))
	}
	words = append(append(words, program), c.Args...)
	if s.startsRanks() {
		words = append(words, "--server-file", filepath.Join(scratch, "server.json"))
	}
	return words
}

// launch starts a case afresh and returns its runs, or one run that records its
// failure. It returns none if ctx ended it.
func (s *Suite) launch(ctx context.Context, c Case, program, scratch string) []report.Run {
	started := time.Now().UTC().Truncate(time.Millisecond)
	runs, err := s.execute(ctx, c, program, scratch)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		runs = []report.Run{{Benchmark: c.Benchmark, Workers: int(c.Workers), Error: err.Error(), ExitStatus: exit.Status(err), Started: started}}
	}
	for i := range runs {
		runs[i].Case, runs[i].Command, runs[i].File = c.Name, s.Command(c), ""
	}
	return runs
}

// grace is how long an interrupted launch may take to tear itself down.
const grace = 10 * time.Second

func (s *Suite) execute(ctx context.Context, c Case, program, parent string) ([]report.Run, error) {
	// A new folder each time: no launch can find another's result or server file.
	scratch, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	result := filepath.Join(scratch, "result.json")
	words := append(s.command(c, program, scratch), "--json", result)

	ctx, cancel := context.WithTimeout(ctx, s.Limit)
	defer cancel()
	var stderr tail
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Stderr, cmd.WaitDelay = &stderr, grace
	// In a group of its own the launch gets one interrupt, ours, and not the
	// terminal's as well: a second would end it before it had cleaned up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	runtime.LockOSThread() // Pdeathsig fires when the starting thread ends
	err = cmd.Run()
	runtime.UnlockOSThread()

	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil, fmt.Errorf("stopped after %v; raise launch-limit in the suite if it needs longer", s.Limit)
		}
		return nil, failure(c, err, stderr.String())
	}
	if _, err := os.Stat(result); err != nil {
		return nil, fmt.Errorf("%s wrote no result file; under a launcher, the folder of --json must be shared by all hosts", c.Program())
	}
	runs, err := report.Read(result)
	if err == nil && len(runs) == 0 {
		err = fmt.Errorf("%s reported no runs", c.Program())
	}
	return runs, err
}

// failure words a launch's end: the benchmark's own last message where it left
// one, since a launcher adds much around it.
func failure(c Case, err error, stderr string) error {
	status := exit.RunFailed
	if ended, ok := errors.AsType[*exec.ExitError](err); ok && (ended.ExitCode() == exit.BadInput || ended.ExitCode() == exit.WrongResult) {
		status = ended.ExitCode()
	}
	if i := strings.LastIndex(stderr, c.Program()+": "); i >= 0 {
		message, _, _ := strings.Cut(stderr[i:], "\n")
		return exit.Errorf(status, "%s", message)
	}
	const longest = 500
	if text := strings.Join(strings.Fields(stderr), " "); text != "" {
		return exit.Errorf(status, "%w: %.*s", err, longest, text)
	}
	return exit.Wrap(status, err)
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 64 << 10
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-kept, 0):]
	return len(p), nil
}

func (t tail) String() string { return string(t) }
