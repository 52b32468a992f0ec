package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

const (
	assignmentVariable = "SHUFFLEBENCH_WORKER"

	// outcomeFD is the pipe on which a spawned worker tells its parent that
	// it has joined, with joinedMark, and why it failed.
	outcomeFD  = 3
	joinedMark = "+"

	// unwind is how long a worker of a failed job has to clean up. One that
	// is stuck in a library call exits without returning from it.
	unwind = 500 * time.Millisecond
)

// An assignment makes a process a worker. It holds the job's secret, and so
// travels in the environment.
type assignment struct {
	Join       group.JoinOptions
	Place      Place
	ServerFile serverFile // to remove if the coordinator dies
	Spawned    bool       // outcomeFD is open
}

// Place is what a worker knows of its own node.
type Place struct {
	// LocalRank is the worker's position on its node, if a launcher gave one.
	LocalRank *int
	// Devices is the node's own choice of GPUs; empty if it made none.
	Devices []string
}

var (
	workerCalled atomic.Bool
	here         Place
)

// Here returns this worker's place.
func Here() Place { return here }

// Worker returns at once unless this process was started as a worker. Then it
// joins the job, runs body and exits. It must be the first call in main and in
// TestMain. What body passes to send goes to [Job.Receive].
func Worker(body func(g *group.Group, spec []byte, send func(message []byte) error) error) {
	workerCalled.Store(true)
	takeTether()
	text, assigned := os.LookupEnv(assignmentVariable)
	if !assigned {
		return
	}
	os.Unsetenv(assignmentVariable)
	var a assignment
	if err := json.Unmarshal([]byte(text), &a); err != nil {
		notice(os.Stderr, "%s is set, but not by a coordinator; unset it", assignmentVariable)
		os.Exit(exit.BadInput)
	}
	here = a.Place
	if a.Spawned {
		unix.CloseOnExec(outcomeFD)
	}
	g, err := group.Join(context.Background(), a.Join)
	if err == nil {
		if a.Spawned {
			_, _ = unix.Write(outcomeFD, []byte(joinedMark))
		}
		if err = supervise(g, func(g *group.Group) error { return body(g, g.Spec(), g.Send) }); err != nil {
			a.ServerFile.remove()
		}
	}
	if err != nil {
		a.tell(err)
	}
	os.Exit(exit.Status(err))
}

// tell passes a worker's failure to its parent. A rank under a launcher has
// none, and speaks only if the coordinator will not: one failure is one line.
func (a assignment) tell(err error) {
	var failure *group.Failure
	switch {
	case a.Spawned:
		_, _ = os.NewFile(outcomeFD, "outcome").WriteString(err.Error())
	case !errors.As(err, &failure) || !failure.Settled():
		notice(os.Stderr, "%v", err)
	}
}

// supervise runs body as one rank, and returns how the job went for it.
func supervise(g *group.Group, body func(*group.Group) error) error {
	g.Enter("start")
	returned := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
			returned <- err
		}()
		err = body(g)
	}()
	var err error
	select {
	case err = <-returned:
	case <-g.Done():
		patience := unwind
		if errors.Is(g.Err(), group.ErrClosed) {
			patience = g.Timeout()
		}
		select {
		case err = <-returned:
		case <-time.After(patience):
			return g.Err() // closing would pull memory from under body
		}
	}
	if err != nil {
		g.Abort(err)
	}
	return cmp.Or(g.Close(), err)
}

// environment returns this process's environment with a added.
func (a assignment) environment() []string {
	text, _ := json.Marshal(a) // plain data always encodes
	return append(os.Environ(), assignmentVariable+"="+string(text))
}

// become replaces this process with the worker, which keeps its process ID and
// so remains the launcher's rank.
func (a assignment) become() error {
	// Libraries print on standard output, which is the report's.
	if err := unix.Dup3(unix.Stderr, unix.Stdout, 0); err != nil {
		return fmt.Errorf("redirecting rank %d's output: %w", a.Join.Rank, err)
	}
	err := unix.Exec(executable(), os.Args, a.environment())
	return fmt.Errorf("starting rank %d: %w", a.Join.Rank, err)
}

// executable returns a path of the running program: its real one, by which
// people find it in ps and top, unless the file has since been replaced.
func executable() string {
	const running = "/proc/self/exe"
	path, _ := os.Executable()
	named, _ := os.Stat(path)
	if actual, err := os.Stat(running); err == nil && os.SameFile(named, actual) {
		return path
	}
	return running
}
