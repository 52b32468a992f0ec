package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// serverFirst is how long a node's failure waits for the server's, which names
// the rank and the phase.
const serverFirst = 1500 * time.Millisecond

// runHosts runs the manual form over ssh. The program and the working
// directory must have the same paths on every host.
func runHosts(ctx context.Context, job Job) error {
	c := job.Cluster
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if job.Stdout == nil {
		job.Stdout = io.Discard
	}
	if c.PrintOnly {
		return c.printCommands(job.Stdout, program)
	}
	l := newSSHLauncher(job)
	keepThread(func() {
		defer l.hangUp()
		err = l.run(ctx, program)
	})
	return err
}

func (c Cluster) serverCommand(program string) []string {
	return slices.Concat([]string{program}, c.Arguments, c.ServerArguments,
		[]string{"--server", "--num-workers", strconv.Itoa(c.Workers)})
}

func (c Cluster) nodeCommand(program string, node int, rendezvous ...string) []string {
	place := []string{"--num-workers", strconv.Itoa(c.Workers), "--node-idx", strconv.Itoa(node)}
	if c.GPUs != nil {
		place = append(place, "--first-rank", strconv.Itoa(WorkersOn(c.GPUs[:node])))
		for gpu := range c.GPUs[node] {
			place = append(place, "--devs", strconv.Itoa(gpu))
		}
	}
	return slices.Concat([]string{program}, c.Arguments, place, rendezvous)
}

func (c Cluster) printCommands(w io.Writer, program string) error {
	server, rendezvous := c.serverCommand(program), []string{"--server-address", "REPLACE WITH SERVER ADDRESS"}
	if c.ServerFile != "" {
		rendezvous = []string{"--server-file", c.ServerFile}
		server = append(server, rendezvous...)
	}
	text := fmt.Sprintf("[%s] Server command line: %s\n", c.Hosts[0], escape.Shell(server))
	for node, host := range c.Hosts[1:] {
		text += fmt.Sprintf("[%s] Worker command line: %s\n",
			host, escape.Shell(c.nodeCommand(program, node, rendezvous...)))
	}
	_, err := io.WriteString(w, text)
	return err
}

// An sshLauncher holds the ssh sessions of one job, the server's first.
type sshLauncher struct {
	job         Job
	environment []byte
	sessions    []*session
	ended       chan *session
}

func newSSHLauncher(job Job) *sshLauncher {
	environment := environmentLine(cmp.Or(os.Getenv(SecretVariable), rand.Text()))
	return &sshLauncher{job: job, environment: environment, ended: make(chan *session, len(job.Cluster.Hosts))}
}

func (l *sshLauncher) run(ctx context.Context, program string) error {
	c := l.job.Cluster
	server, err := l.start(c.Hosts[0], c.serverCommand(program), l.job.Stdout)
	if err != nil {
		return err
	}
	var address string
	select {
	case address = <-server.address:
	case <-server.done:
		return server.failure()
	case <-time.After(l.job.Timeout):
		return fmt.Errorf("the coordinator on %s did not start within %v; check that `ssh %[1]s true` works",
			server.host, l.job.Timeout)
	case <-ctx.Done():
		return errInterrupted
	}
	for node, host := range c.Hosts[1:] {
		if _, err := l.start(host, c.nodeCommand(program, node, "--server-address", address), io.Discard); err != nil {
			return err
		}
	}
	return l.wait(ctx, server)
}

// wait returns the job's outcome. That is the server's, unless a node failed and the server
// has no error of its own to give in time. After the last node, the server has the job's timeout to end.
func (l *sshLauncher) wait(ctx context.Context, server *session) error {
	var failed *session
	var overdue <-chan time.Time
	for left := len(l.sessions); ; {
		select {
		case <-ctx.Done():
			return errInterrupted
		case <-overdue:
			if failed != nil {
				return failed.failure()
			}
			return fmt.Errorf("the workers have finished, but the coordinator on %s has not within %v",
				server.host, l.job.Timeout)
		case s := <-l.ended:
			left--
			switch {
			case s == server && s.status == exit.Done:
				return nil
			case s == server && (s.explained() || failed == nil):
				return s.failure()
			case s == server:
				return failed.failure()
			case s.status != exit.Done && failed == nil:
				failed, overdue = s, time.After(serverFirst)
			case left == 1 && failed == nil:
				overdue = time.After(l.job.Timeout)
			}
		}
	}
}

// hangUp tells every remote process to stop, and ends the sessions.
func (l *sshLauncher) hangUp() {
	for _, s := range l.sessions {
		s.stdin.Close()
	}
	patience, cancel := context.WithTimeout(context.Background(), 2*teardown)
	defer cancel()
	for _, s := range l.sessions {
		select {
		case <-s.done:
		case <-patience.Done():
			_ = s.command.Process.Kill() // it may have ended
			<-s.done
		}
	}
}
