package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

const (
	assignmentVariable = "SHUFFLEBENCH_WORKER"

	// wrapperVariable may hold a command to put in front of each worker, such
	// as a profiler: those do not follow a process that Go starts.
	wrapperVariable = "SHUFFLEBENCH_WORKER_WRAPPER"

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
	Outcome    uint64     // the inode of the pipe at outcomeFD; 0 if there is none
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
	saveAddressSpace()
	workerCalled.Store(true)
	watchStdin()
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
	if inode(outcomeFD) != a.Outcome {
		a.Outcome = 0 // a wrapper did not pass it on
	}
	if a.Outcome != 0 {
		unix.CloseOnExec(outcomeFD)
	}
	g, err := group.Join(context.Background(), a.Join)
	if err == nil {
		if a.Outcome != 0 {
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
	failure, isFailure := errors.AsType[*group.Failure](err)
	switch {
	case a.Outcome != 0:
		_, _ = os.NewFile(outcomeFD, "outcome").WriteString(err.Error())
	case !isFailure || !failure.Settled():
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
	path, args, err := workerCommand()
	if err != nil {
		return err
	}
	// Libraries print on standard output, which is the report's.
	if err := unix.Dup3(unix.Stderr, unix.Stdout, 0); err != nil {
		return fmt.Errorf("redirecting rank %d's output: %w", a.Join.Rank, err)
	}
	err = unix.Exec(path, args, a.environment())
	return fmt.Errorf("starting rank %d: %w", a.Join.Rank, err)
}

// workerCommand returns the program and the arguments that start a worker.
func workerCommand() (path string, args []string, err error) {
	wrapper := strings.Fields(os.Getenv(wrapperVariable))
	if len(wrapper) == 0 {
		return executable(), os.Args, nil
	}
	if path, err = exec.LookPath(wrapper[0]); err != nil {
		return "", nil, exit.Errorf(exit.BadInput, "%s: %w", wrapperVariable, err)
	}
	return path, slices.Concat(wrapper, []string{executable()}, os.Args[1:]), nil
}

// inode returns 0 for a descriptor that is not open.
func inode(fd uintptr) uint64 {
	var stat unix.Stat_t
	_ = unix.Fstat(int(fd), &stat)
	return stat.Ino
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
