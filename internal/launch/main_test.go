package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// jobVariable makes the test binary a command that runs the job it holds, and
// prints what it receives.
const jobVariable = "LAUNCH_TEST_JOB"

// A script is the workload of these tests: every rank reports, and then one
// of them does something in the phase "exchange" while the others wait.
type script struct {
	Do   string
	Rank group.Rank
}

type greeting struct {
	Member group.Member
	Rank   group.Rank
	Size   int
	Key    []byte
	Place  Place
}

type commandJob struct {
	Workers int
	Script  script
	Timeout time.Duration
	Cluster Cluster
}

func TestMain(m *testing.M) {
	misbehaveAtStart()
	Worker(perform)
	if text := os.Getenv(jobVariable); text != "" {
		err := runCommand(text)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(exit.Status(err))
	}
	os.Exit(m.Run())
}

// startVariable says what rank 1 does in place of joining.
const startVariable = "LAUNCH_TEST_START"

func misbehaveAtStart() {
	var a assignment
	if json.Unmarshal([]byte(os.Getenv(assignmentVariable)), &a) != nil || a.Join.Rank != 1 {
		return
	}
	switch os.Getenv(startVariable) {
	case "crash":
		os.Exit(7)
	case "hang":
		time.Sleep(time.Minute)
	}
}

func runCommand(text string) error {
	var c commandJob
	if err := json.Unmarshal([]byte(text), &c); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return Run(ctx, Job{
		Workers: c.Workers, Spec: encode(c.Script), Timeout: c.Timeout, Cluster: c.Cluster,
		Receive: func(_ group.Rank, message []byte) { fmt.Printf("%s\n", message) },
	})
}

func encode(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}

func perform(g *group.Group, spec []byte, send func([]byte) error) error {
	var s script
	if err := json.Unmarshal(spec, &s); err != nil {
		return err
	}
	g.Enter("exchange")
	if err := send(encode(greeting{g.Member(g.Rank()), g.Rank(), g.Size(), g.Key("test"), Here()})); err != nil {
		return err
	}
	if _, err := g.Barrier(); err != nil {
		return err
	}
	if g.Rank() == s.Rank {
		if err := act(g, s.Do); err != nil {
			return err
		}
	}
	_, err := g.Barrier()
	return err
}

func act(g *group.Group, what string) error {
	switch what {
	case "die":
		return syscall.Kill(os.Getpid(), syscall.SIGKILL)
	case "die with a segment":
		id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, 0o600)
		if err != nil {
			return err
		}
		fmt.Println(id)
		return act(g, "die")
	case "stop":
		defer time.Sleep(time.Minute)
		return syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	case "hang":
		time.Sleep(time.Minute)
	case "panic":
		panic("out of range")
	case "mismatch":
		return exit.Errorf(exit.WrongResult, "the sums differ")
	case "fail":
		return errors.New("out of memory")
	case "print":
		fmt.Println("a library's banner")
	case "work":
		for g.Err() == nil {
			g.Progress()
			time.Sleep(10 * time.Millisecond)
		}
	}
	return nil
}
