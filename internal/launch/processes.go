package launch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/turns"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// teardown is how long the workers of a failed job have before they are killed.
const teardown = unwind + 250*time.Millisecond

// workerProcesses are the workers that this process has started.
type workerProcesses struct {
	workers []*worker
	failed  chan *worker  // each that ends with an error
	gone    chan struct{} // closed when all have ended
	// starved says what a worker's runtime could not get, if it died of that.
	// It is set once all have ended.
	starved string
}

type worker struct {
	rank    group.Rank
	process *os.Process
	killed  atomic.Bool // by stop

	// Set when the process has ended.
	state   *os.ProcessState
	joined  bool
	outcome string
}

// spawn starts a worker for each assignment. Whatever they print goes to output.
func spawn(assignments []assignment, output io.Writer) (*workerProcesses, error) {
	ps := &workerProcesses{failed: make(chan *worker, len(assignments)), gone: make(chan struct{})}
	if err := reserveThreads(len(assignments)); err != nil {
		return nil, err
	}
	outputReader, outputWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	started := make(chan error)
	go keepThread(func() {
		defer close(ps.gone)
		var running sync.WaitGroup
		var err error
		for i := 0; i < len(assignments) && err == nil; i++ {
			err = ps.start(assignments[i], outputWriter, &running)
		}
		outputWriter.Close()
		started <- err
		var copying sync.WaitGroup
		copying.Go(func() {
			ps.starved = relay(output, outputReader)
		})
		running.Wait()
		_ = outputReader.SetReadDeadline(time.Now().Add(teardown)) // in case a library left a child
		copying.Wait()
		outputReader.Close()
	})
	if err := <-started; err != nil {
		ps.stop(0)
		return nil, err
	}
	return ps, nil
}

// keepThread calls run, which starts children and waits for them, on a thread
// of its own: a child's parent-death signal fires when its parent thread ends.
func keepThread(run func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	run()
}

func (ps *workerProcesses) start(a assignment, outputWriter *os.File, running *sync.WaitGroup) error {
	path, args, err := workerCommand()
	if err != nil {
		return err
	}
	outcome, outcomeWriter, err := os.Pipe()
	if err != nil {
		return fmt.Errorf("starting rank %d: %w; check ulimit -n", a.Join.Rank, err)
	}
	defer outcomeWriter.Close()
	a.Outcome = inode(outcomeWriter.Fd())
	command := &exec.Cmd{
		Path: path, Args: args, Env: a.environment(),
		Stdout: outputWriter, Stderr: outputWriter, ExtraFiles: []*os.File{outcomeWriter},
		// In a group of its own, a worker learns of Ctrl-C from the
		// coordinator, and is not mistaken for one that died.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}
	// A gate speaks to rank 0. Over ssh, standard input is the watchdog's instead.
	if a.Join.Rank == 0 && os.Getenv(turns.Variable) != "" && !startedOverSSH {
		command.Stdin = os.Stdin
	}
	started := time.Now()
	if err := command.Start(); err != nil {
		outcome.Close()
		return fmt.Errorf("starting rank %d: %w; check ulimit -u and -n", a.Join.Rank, err)
	}
	w := &worker{rank: a.Join.Rank, process: command.Process}
	ps.workers = append(ps.workers, w)
	running.Go(func() {
		var text []byte
		var reading sync.WaitGroup
		reading.Go(func() { text, _ = io.ReadAll(outcome) })
		err := command.Wait()
		if err != nil {
			removeSegments(w.process.Pid, started)
		}
		_ = outcome.SetReadDeadline(time.Now().Add(teardown)) // in case a wrapper left a child
		reading.Wait()
		outcome.Close()
		w.state = command.ProcessState
		w.outcome, w.joined = strings.CutPrefix(string(text), joinedMark)
		if err != nil {
			ps.failed <- w
		}
	})
	return nil
}

// stop gives the workers time to end, kills the rest, and waits for them.
func (ps *workerProcesses) stop(patience time.Duration) {
	select {
	case <-ps.gone:
	case <-time.After(patience):
		for _, w := range ps.workers {
			w.killed.Store(true)
			if w.process.Signal(syscall.Signal(0)) == nil {
				_ = syscall.Kill(-w.process.Pid, syscall.SIGKILL) // with what a wrapper started
			}
		}
		<-ps.gone
	}
}

// explain adds how a worker died to an error that blames it. All have ended.
func (ps *workerProcesses) explain(err error) error {
	if ps.starved != "" && exit.Status(err) != exit.Interrupted {
		return exit.Errorf(exit.RunFailed, "a worker could not get %s%s", ps.starved, describeLimits())
	}
	if strings.Contains(err.Error(), "memory") && addressLimit() != unlimited {
		return fmt.Errorf("%w%s", err, describeLimits())
	}
	if failure, ok := errors.AsType[*group.Failure](err); ok && failure.Lost() {
		for _, w := range ps.workers {
			if w.rank == failure.Rank && !w.killed.Load() {
				return fmt.Errorf("%w (%s)", err, w.ending())
			}
		}
	}
	return err
}

// failure returns the error of a worker that has ended badly.
func (w *worker) failure() error {
	if w.outcome != "" && w.state.ExitCode() > 0 {
		return exit.Wrap(w.state.ExitCode(), errors.New(w.outcome))
	}
	failure := w.blame(fmt.Sprintf("process %d ended (%s)", w.process.Pid, w.ending()))
	if !w.joined {
		failure.Phase = "start"
	}
	return failure
}

func (w *worker) blame(reason string) *group.Failure {
	host, _ := os.Hostname()
	return &group.Failure{Rank: w.rank, Host: host, Reason: reason}
}

func (w *worker) ending() string {
	if w.state == nil {
		return "cause unknown"
	}
	if status, ok := w.state.Sys().(syscall.WaitStatus); ok && status.Signal() == syscall.SIGKILL {
		return "killed, by hand or for lack of memory"
	}
	return w.state.String()
}

// stopped reports whether a signal has suspended the process.
func (w *worker) stopped() bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", w.process.Pid))
	return bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" T"))
}
