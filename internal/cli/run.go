package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// Body is a command, as a function of its arguments and two writers. It returns
// soon after ctx is cancelled.
type Body func(ctx context.Context, args []string, stdout, stderr io.Writer) error

// Main runs the command called name in this process, and exits with its status.
// Ctrl-C, SIGTERM and SIGHUP cancel its context; a second one ends it at once.
func Main(name string, body Body) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	// A write to a closed pipe then fails, instead of ending a run that has results to
	// save. Ignoring the signal would be inherited by every child.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	os.Exit(Run(ctx, name, body, os.Args[1:], os.Stdout, os.Stderr))
}

// Run runs a command, prints its error on stderr, and returns its exit status.
func Run(ctx context.Context, name string, body Body, args []string, stdout, stderr io.Writer) int {
	err := body(ctx, args, stdout, stderr)
	switch {
	case err == nil, errors.Is(err, ErrAnswered):
		return exit.Done
	case ctx.Err() != nil:
		// An interruption that knows where the job stood says so itself.
		if exit.Status(err) != exit.Interrupted {
			err = exit.Errorf(exit.Interrupted, "interrupted")
		}
	}
	fmt.Fprintf(stderr, "%s: %s\n", name, escape.Text(err.Error()))
	return exit.Status(err)
}

// UnlessClosed returns the error of printing a report, unless it only says that the
// reader has seen enough, as head does.
func UnlessClosed(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}
