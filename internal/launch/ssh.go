package launch

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
)

// sshFailed is the status of ssh's own errors.
const sshFailed = 255

// A session is one remote command.
type session struct {
	host    string
	command *exec.Cmd
	stdin   io.Closer
	address chan string // from a server
	done    chan struct{}
	status  int // set before done closes

	// The remote standard error.
	stderr  io.Writer
	partial []byte
	last    string
}

// sshArguments never prompt, and never trust a host whose key is not known
// already, whatever the user's configuration says.
func sshArguments(host, script string, timeout time.Duration) []string {
	seconds := max(int(timeout.Seconds()), 4)
	return []string{
		"-T", "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=yes",
		"-o", fmt.Sprintf("ConnectTimeout=%d", seconds),
		"-o", fmt.Sprintf("ServerAliveInterval=%d", seconds/2), "-o", "ServerAliveCountMax=3",
		"--", host, script,
	}
}

func (l *sshLauncher) start(host string, words []string, stdout io.Writer) (*session, error) {
	directory, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	script := fmt.Sprintf("cd %s && exec env %s=1 %s",
		shellLine([]string{directory}), watchdogVariable, shellLine(words))
	s := &session{host: host, address: make(chan string, 1), done: make(chan struct{}), stderr: l.job.Stderr}
	s.command = exec.Command("ssh", sshArguments(host, script, l.job.Timeout)...)
	s.command.Stdout, s.command.Stderr = stdout, s
	s.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	s.command.WaitDelay = teardown // a connection-sharing master may keep the pipes open
	stdin, err := s.command.StdinPipe()
	if err == nil {
		err = s.command.Start()
	}
	if err != nil {
		return nil, exit.Errorf(exit.BadInput, "--hosts needs ssh: %w; install it, or use --print-commands-only", err)
	}
	s.stdin = stdin
	l.sessions = append(l.sessions, s)
	go func() {
		_, _ = stdin.Write(l.environment) // if this fails, so does ssh
		_ = s.command.Wait()
		s.line(string(s.partial))
		s.status = s.command.ProcessState.ExitCode()
		if s.status == exit.Done {
			s.flush()
		}
		close(s.done)
		l.ended <- s
	}()
	return s, nil
}

// Write takes the remote standard error.
func (s *session) Write(p []byte) (int, error) {
	s.partial = append(s.partial, p...)
	for {
		line, rest, complete := bytes.Cut(s.partial, []byte("\n"))
		if !complete {
			return len(p), nil
		}
		s.line(string(line))
		s.partial = rest
	}
}

// line passes a line on under the host's name, one line late: if the command
// fails, its last line is the error, which every host would repeat.
func (s *session) line(text string) {
	text = strings.TrimRight(text, "\r")
	if address, marked := strings.CutPrefix(text, addressMark); marked && len(s.address) == 0 {
		s.address <- address
	} else if text != "" {
		s.flush()
		s.last = text
	}
}

func (s *session) flush() {
	if s.last != "" {
		fmt.Fprintf(s.stderr, "[%s] %s\n", s.host, s.last)
	}
}

// explained reports whether the remote program ended with an error of its own.
func (s *session) explained() bool {
	return s.status == exit.BadInput || s.status == exit.WrongResult || s.status == exit.RunFailed
}

func (s *session) failure() error {
	said := cmp.Or(strings.TrimPrefix(s.last, filepath.Base(os.Args[0])+": "), "it ended without a word")
	switch {
	case s.explained():
		return exit.Errorf(s.status, "[%s] %s", s.host, said)
	case s.status == sshFailed && s.last != "":
		return fmt.Errorf(
			"ssh to %s failed: %s (`ssh %[1]s true` must work with no question asked, "+
				"and the host's key must be known)",
			s.host, said)
	case s.status == 1 || s.status == 126 || s.status == 127: // from the shell
		return fmt.Errorf(
			"cannot start on %s: %s (the program and the working directory must have the same paths on every host)",
			s.host, said)
	}
	return fmt.Errorf("lost the process on %s: %s", s.host, said)
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-]+$`)

// shellLine quotes words so that a POSIX shell gives them back unchanged.
// escape.Shell will not do: it writes for a reader, with $'...' quotes that not
// every remote shell knows.
func shellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
