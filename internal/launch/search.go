package launch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/control"
	"github.com/shufflebench/shufflebench/internal/exit"
)

const (
	retryAfter = 50 * time.Millisecond

	// headStart is how long an address is tried alone before the next one
	// is tried as well.
	headStart = 250 * time.Millisecond

	// attemptLimit ends an attempt on an address that swallows packets.
	attemptLimit = 5 * time.Second
)

// A coordinatorInfo is how to reach a coordinator that has proved the secret.
type coordinatorInfo struct {
	address string
	secret  []byte
	file    serverFile
}

// search looks for the coordinator until timeout. It may not have started yet,
// and the server file may still be an earlier job's.
func search(ctx context.Context, c Cluster, timeout time.Duration) (coordinatorInfo, error) {
	searching, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var cause error
	for searching.Err() == nil {
		found, err := attempt(searching, c)
		if err == nil || exit.Status(err) == exit.BadInput {
			return found, err
		}
		if cause == nil || searching.Err() == nil {
			cause = err
		}
		sleep(searching, retryAfter)
	}
	if ctx.Err() != nil {
		return coordinatorInfo{}, errInterrupted
	}
	host, _ := os.Hostname()
	return coordinatorInfo{}, fmt.Errorf("%s found no coordinator within %v: %w",
		host, timeout, cmp.Or(cause, searching.Err()))
}

func attempt(ctx context.Context, c Cluster) (found coordinatorInfo, err error) {
	ctx, cancel := context.WithTimeout(ctx, attemptLimit)
	defer cancel()
	found.secret = []byte(os.Getenv(SecretVariable))
	if c.ServerFile == "" {
		found.address, err = firstToAnswer(ctx, c.Addresses, found.secret)
		switch {
		case errors.Is(err, control.ErrSecret):
			err = exit.Errorf(exit.BadInput, "%w; set %s to the same value on both", err, SecretVariable)
		case errors.Is(err, control.ErrVersion), errors.Is(err, control.ErrForeign):
			err = exit.Wrap(exit.BadInput, err)
		}
		return found, err
	}

	var published announcement
	if found.file, published, err = readServerFile(c.ServerFile); err != nil {
		return found, fmt.Errorf("%w; the server file must be on a file system that all hosts share", err)
	}
	if published.Job != "" && c.Launcher.Job != "" && published.Job != c.Launcher.Job {
		return found, fmt.Errorf("%s belongs to job %s, and this is job %s",
			c.ServerFile, published.Job, c.Launcher.Job)
	}
	if published.Secret != "" {
		found.secret = []byte(published.Secret)
	}
	go func(read []byte) { // give up on a stale file as soon as it is replaced
		for sleep(ctx, retryAfter) {
			if now, _, _ := readServerFile(c.ServerFile); !bytes.Equal(now.Content, read) {
				cancel()
			}
		}
	}(found.file.Content)
	if found.address, err = firstToAnswer(ctx, published.targets(), found.secret); err != nil {
		hint := "it may be stale"
		if published.Secret == "" && errors.Is(err, control.ErrSecret) {
			hint = "set " + SecretVariable + " to the coordinator's value"
		}
		return found, fmt.Errorf("%s: %w; %s", c.ServerFile, err, hint)
	}
	return found, nil
}

// firstToAnswer returns the address at which the secret is first proved,
// preferring earlier ones.
func firstToAnswer(ctx context.Context, addresses []string, secret []byte) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		address string
		err     error
	}
	answers := make(chan answer, len(addresses))
	for i, address := range addresses {
		go func() {
			sleep(ctx, time.Duration(i)*headStart)
			conn, err := control.Dial(ctx, address, secret)
			if err == nil {
				conn.Close()
			}
			answers <- answer{address, err}
		}()
	}
	var cause error
	for range addresses {
		a := <-answers
		if a.err == nil {
			return a.address, nil
		}
		if cause == nil || errors.Is(a.err, control.ErrSecret) {
			cause = a.err
		}
	}
	return "", fmt.Errorf("cannot join at %s: %w", strings.Join(addresses, " or "), cause)
}

// sleep reports whether it slept for all of d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
