package suite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/internal/turns"
	"github.com/shufflebench/shufflebench/report"
)

// A launch is one set of a benchmark's processes.
type launch struct {
	stop context.CancelCauseFunc
	// grants and requests carry the protocol of package turns; grants is nil for a whole launch.
	grants   io.Writer
	requests chan turns.Request
	// allowance is what is left of the suite's launch-limit.
	allowance time.Duration
	overdue   error

	// ended is closed once no process is left. Then runs holds the results, or one
	// run that records the failure, or nothing if the launch was canceled.
	ended chan struct{}
	runs  []report.Run
}

// errCanceled stops a launch whose results are not wanted any more.
var errCanceled = errors.New("canceled")

// A launchOptions holds what a gate adds to a launch.
type launchOptions struct {
	inTurns bool
	// args go last, and are not part of the recorded command.
	args []string
}

// start launches a case afresh on one side.
func (s *Suite) start(ctx context.Context, c Case, side *Side, scratch string, o launchOptions) *launch {
	own, stop := context.WithCancelCause(ctx)
	l := &launch{
		stop: stop, requests: make(chan turns.Request, 1), ended: make(chan struct{}), allowance: s.Limit,
		overdue: fmt.Errorf("stopped after %v; raise launch-limit in the suite if it needs longer", s.Limit),
	}
	started := time.Now().UTC().Truncate(time.Millisecond)
	go func() {
		defer close(l.ended)
		defer stop(nil)
		runs, err := s.execute(own, l, c, side, scratch, o)
		cause := context.Cause(own)
		switch {
		case err != nil && (ctx.Err() != nil || errors.Is(cause, errCanceled)) && exit.Status(err) != exit.WrongResult:
			return
		case err != nil:
			if errors.Is(cause, l.overdue) {
				err = l.overdue
			}
			runs = []report.Run{{
				Benchmark: c.Benchmark, Workers: int(c.Workers), Error: err.Error(), ExitStatus: exit.Status(err),
				Started: started,
			}}
		}
		for i := range runs {
			r := &runs[i]
			r.Case, r.Label, r.Limits, r.Command, r.File = c.Name, side.Label, c.Limits, s.recorded(c, side), ""
			variables := steering.Public(side.variables(c))
			maps.Copy(variables, r.Environment)
			r.Environment = variables
		}
		l.runs = runs
	}()
	return l
}

// whole launches a case on one side and waits for its end.
func (s *Suite) whole(ctx context.Context, c Case, side *Side, scratch string, args []string) []report.Run {
	l := s.start(ctx, c, side, scratch, launchOptions{args: args})
	l.await(nil)
	<-l.ended
	return l.runs
}

// await returns when the launch asks for a turn, with true, or when it ends or
// giveUp is closed. The wait counts against the launch's allowance.
func (l *launch) await(giveUp <-chan struct{}) (turns.Request, bool) {
	began := time.Now()
	limit := time.AfterFunc(l.allowance, func() { l.stop(l.overdue) })
	defer func() {
		limit.Stop()
		l.allowance -= time.Since(began)
	}()
	select {
	case request := <-l.requests:
		return request, true
	case <-l.ended:
	case <-giveUp:
	}
	return turns.Request{}, false
}

// cancel ends the launch, unless it has ended, and waits for its processes.
func (l *launch) cancel() {
	l.stop(errCanceled)
	<-l.ended
}

func (l *launch) hasEnded() bool {
	select {
	case <-l.ended:
		return true
	default:
		return false
	}
}

// firstFailure returns the first of runs that failed, or nil.
func firstFailure(runs []report.Run) *report.Run {
	if i := slices.IndexFunc(runs, func(r report.Run) bool { return r.Failed() }); i >= 0 {
		return &runs[i]
	}
	return nil
}

// grace is how long an interrupted launch may take to tear itself down.
const grace = 10 * time.Second

func (s *Suite) execute(
	ctx context.Context, l *launch, c Case, side *Side, parent string, o launchOptions,
) ([]report.Run, error) {
	// A new folder each time: no launch can find another's result or server file.
	scratch, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	result := filepath.Join(scratch, "result.json")

	variables := side.variables(c)
	if o.inTurns {
		variables[turns.Variable] = "1"
	}
	program := filepath.Join(side.Folder, c.Program())
	words := slices.Concat([]string{program}, s.arguments(c, side, scratch), o.args, []string{"--json", result})
	environment := os.Environ()
	if len(s.Launcher) > 0 {
		// mpirun does not pass its own environment to other hosts, and both sides
		// would run alike. Secrets stay off the command line, where ps would show them.
		public := steering.Public(variables)
		words = slices.Concat(s.launcher(c), steering.Prefix(public), words)
		maps.DeleteFunc(variables, func(name, value string) bool { return !steering.IsSecret(name, value) })
	}
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	stderr := &errorOutput{requests: l.requests}
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(environment, steering.Assignments(variables)...), stderr, grace
	if o.inTurns {
		if l.grants, err = cmd.StdinPipe(); err != nil {
			return nil, err
		}
		fmt.Fprintln(l.grants, turns.Greeting)
	}
	// In a group of its own the launch gets one interrupt, ours, and not the
	// terminal's as well: a second would end it before it had cleaned up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	runtime.LockOSThread() // Pdeathsig fires when the starting thread ends
	err = cmd.Run()
	runtime.UnlockOSThread()

	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, failure(c, err, stderr.String())
	}
	if _, err := os.Stat(result); err != nil {
		return nil, fmt.Errorf("%s wrote no result file; "+
			"under a launcher, the folder of the results must be shared by all hosts", c.Program())
	}
	runs, err := report.Read(result)
	if err == nil && len(runs) == 0 {
		err = fmt.Errorf("%s reported no runs", c.Program())
	}
	return runs, err
}
