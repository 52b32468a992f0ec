package external

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/proctree"
	"github.com/shufflebench/shufflebench/internal/trace"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

const (
	longestReply = 1 << 20
	// lastWords is how long the output of a process that has ended may take to arrive, and
	// the end of one that has closed its output. Its children may hold the pipes open.
	lastWords = 300 * time.Millisecond
	// glance is the time between two calls of a function that watches a step.
	glance = 25 * time.Millisecond
)

// A process is a running engine. It stays in the worker's process group, which the
// coordinator kills if the worker does not end it first.
type process struct {
	// name begins its errors.
	name  string
	group *group.Group
	tree  *proctree.Tree

	command  *exec.Cmd
	requests *os.File
	lines    chan line // closed at the end of its standard output
	stderr   tail      // to be read only after ended
	ended    chan struct{}
}

// A line of standard output, and when it arrived.
type line struct {
	text []byte
	at   time.Duration
}

func startProcess(name string, words, environment []string, g *group.Group, tree *proctree.Tree) (*process, error) {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	replies, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdout.Close()

	c := exec.Command(words[0], words[1:]...)
	p := &process{
		name: name, group: g, tree: tree,
		command: c, requests: requests, lines: make(chan line, 1), ended: make(chan struct{}),
	}
	c.Env, c.Stdin, c.Stdout, c.Stderr, c.WaitDelay = environment, stdin, stdout, &p.stderr, lastWords
	c.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		defer close(p.ended)
		runtime.LockOSThread() // Pdeathsig fires when the starting thread ends
		err := c.Start()
		if started <- err; err == nil {
			_ = c.Wait() // ProcessState says how it went
		}
	}()
	if err := <-started; err != nil {
		return nil, exit.Errorf(exit.BadInput, "%s cannot start: %w", name, err)
	}
	go p.readLines(replies)
	return p, nil
}

// readLines reads the clock itself, so that a time does not include waking the goroutine that waits.
func (p *process) readLines(replies *os.File) {
	defer close(p.lines)
	for reader := bufio.NewReaderSize(replies, longestReply); ; {
		text, err := reader.ReadSlice('\n')
		if at := harness.Now(); len(text) > 0 {
			p.lines <- line{slices.Clone(text), at}
		}
		if err != nil {
			return
		}
	}
}

// ask sends a request, and returns its reply and the time from one to the other. Meanwhile it calls
// watch, if that is not nil. After an error, no process of the engine's is left.
func (p *process) ask(r request, watch func()) (reply, trace.Span, error) {
	defer p.group.Enter(p.group.Enter(r.Do))
	text, _ := json.Marshal(r) // plain data always encodes
	text = append(text, '\n')
	_ = p.requests.SetWriteDeadline(time.Now().Add(p.group.Timeout() / 2))

	began := harness.Now()
	_, _ = p.requests.Write(text) // if this fails, the wait finds out why
	l, err := p.await(r.Do, watch)
	if err == nil && l.at < began && r.Do != start {
		err = fmt.Errorf("printed %.200q before it was asked to %s", l.text, r.Do)
	}
	var answer reply
	if err == nil {
		answer, err = parseReply(l.text, r.Do)
	}
	return answer, trace.Span{Start: began, End: l.at}, p.blame(err)
}

// await returns the next line, which ends a step.
func (p *process) await(step string, watch func()) (line, error) {
	timeout, interval := p.group.Timeout(), max(p.group.Timeout()/4, time.Millisecond)
	if watch != nil {
		interval = min(interval, glance)
	}
	overdue, ticks := time.After(timeout), time.Tick(interval)
	lines, ended := p.lines, p.ended
	var cutOff <-chan time.Time
	for lines != nil || ended != nil {
		select {
		case l, open := <-lines:
			if open {
				return l, nil
			}
			lines, cutOff = nil, time.After(lastWords+time.Second)
		case <-ended:
			ended, cutOff = nil, time.After(lastWords)
		case <-cutOff:
			if lines = nil; ended != nil && step != ending {
				return line{}, fmt.Errorf("closed its standard output during %s", step)
			}
		case <-ticks:
			// The job's watchdog would end it at the same moment, but could not show the engine's errors.
			if p.group.Progress(); watch != nil {
				watch()
			}
		case <-overdue:
			return line{}, fmt.Errorf("did not finish %s within %v; raise --timeout if it is only slow", step, timeout)
		case <-p.group.Done():
			return line{}, p.group.Err()
		}
	}
	state := p.command.ProcessState
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signal() == syscall.SIGKILL {
		return line{}, fmt.Errorf("was killed during %s, by hand or for lack of memory", step)
	}
	return line{}, endedError{state, step}
}

// ending is the step that the end of the engine's input asks for.
const ending = "its shutdown"

type endedError struct {
	state *os.ProcessState
	step  string
}

func (e endedError) Error() string { return fmt.Sprintf("ended during %s (%v)", e.step, e.state) }

// finish asks the engine to end, and requires that it does so with status 0 and in silence.
func (p *process) finish() error {
	defer p.group.Enter(p.group.Enter("shutdown"))
	p.requests.Close()
	l, err := p.await(ending, nil)
	if err == nil {
		err = fmt.Errorf("printed %.200q after its last reply", l.text)
	} else if ended, ok := errors.AsType[endedError](err); ok && ended.state.Success() {
		return p.kill()
	}
	return p.blame(err)
}

// kill ends all the engine's processes. It may be called again.
func (p *process) kill() error {
	p.group.Progress()
	if err := p.tree.Kill(p.group.Timeout() / 2); err != nil {
		return err
	}
	<-p.ended
	proctree.Reap()
	return nil
}

// blame kills the engine and returns err as its doing, with the end of its error output.
// err reads on from the engine's name. A nil error stays nil.
func (p *process) blame(err error) error {
	if err == nil {
		return nil
	}
	if killErr := p.kill(); killErr != nil || exit.Status(err) == exit.BadInput {
		return errors.Join(fmt.Errorf("%s %w", p.name, err), killErr)
	}
	return fmt.Errorf("%s %w%s", p.name, err, p.stderr.quoted())
}

// A tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	const kept = 4 << 10
	t.text = append(t.text, p...)
	t.text = t.text[max(len(t.text)-kept, 0):]
	return len(p), nil
}

// quoted returns the last lines, to follow a message, or "".
func (t *tail) quoted() string {
	const shown = 20
	text := strings.TrimSpace(string(t.text))
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	return "; its error output ends:\n" + exit.Quote + strings.Join(lines[max(len(lines)-shown, 0):], "\n"+exit.Quote)
}
