package launch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// exitGrace is how long the end of a worker's process waits for the
// coordinator's own account, which knows the phase.
const exitGrace = 300 * time.Millisecond

var errInterrupted = exit.Errorf(exit.Interrupted, "interrupted")

// runLocal listens on a Unix socket only.
func runLocal(ctx context.Context, job Job) error {
	advertise, err := ownAddress(ctx, job.Cluster.Listen, job.Cluster.Interface)
	if err != nil {
		return err
	}
	secret := []byte(rand.Text())
	coordinator, err := group.Listen(job.listenOptions("", job.Workers, secret))
	if err != nil {
		return err
	}
	join := group.JoinOptions{
		Address: coordinator.Address(), Secret: secret, Timeout: job.Timeout, Advertise: advertise,
	}
	return coordinate(ctx, job, coordinator, assignment{Join: join}.forRanks(0, job.Workers))
}

// runServer coordinates workers that others start. Under a launcher it also
// starts rank 0's, since a coordinator holds no CUDA context.
func runServer(ctx context.Context, job Job) (err error) {
	c := job.Cluster
	address, err := c.listenAddress(ctx)
	if err != nil {
		return err
	}
	var published announcement
	secret := os.Getenv(SecretVariable)
	if secret == "" && c.ServerFile != "" {
		secret = rand.Text()
		published.Secret = secret
	}
	coordinator, err := group.Listen(job.listenOptions(address, c.Workers, []byte(secret)))
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("%w; choose another port with --server-address HOST:PORT, or use --server-file", err)
	}
	if err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	defer func() {
		coordinator.Abort(err)
		_ = coordinator.Wait() // err is the cause
	}()
	published.locate(coordinator.Address())
	published.Job = c.Launcher.Job
	if c.ServerFile != "" {
		file, err := publish(ctx, c.ServerFile, published)
		if err != nil {
			return err
		}
		defer file.remove()
	}
	if secret == "" {
		warnOpen(job.Stderr, published.targets()[0], "give --server-file, or set "+SecretVariable+" on every host")
	}
	if c.Role == Server {
		if !tellSSHLauncher(published.targets()) {
			notice(job.Stderr, "waiting up to %v for %d workers at %s", job.Timeout, c.Workers, published.targets()[0])
		}
		return coordinate(ctx, job, coordinator, nil)
	}
	a, err := job.assign(ctx, published.targets()[0], []byte(secret))
	if err != nil {
		return err
	}
	return coordinate(ctx, job, coordinator, a.forRanks(0, 1))
}

func warnOpen(w io.Writer, address, cure string) {
	notice(w, "this job is open: anybody who can reach %s can join it; to close it, %s", address, cure)
}

func (job Job) listenOptions(address string, size int, secret []byte) group.ListenOptions {
	return group.ListenOptions{
		Address: address, Size: size, Secret: secret, Spec: job.Spec, Timeout: job.Timeout,
		Settings: job.Cluster.Settings, Receive: job.Receive,
		Refused: func(reason error) { notice(job.Stderr, "%v", reason) },
	}
}

// forRanks returns a copy of a for each of n ranks.
func (a assignment) forRanks(first, n int) []assignment {
	all := make([]assignment, n)
	for i := range all {
		all[i] = a
		all[i].Join.Rank = group.Rank(first + i)
	}
	return all
}

// coordinate starts the given workers and sees the job to its end.
func coordinate(ctx context.Context, job Job, coordinator *group.Coordinator, assignments []assignment) error {
	defer context.AfterFunc(ctx, func() { coordinator.Abort(errInterrupted) })()
	workers, err := spawn(assignments, job.Stderr)
	if err != nil {
		coordinator.Abort(err)
		return coordinator.Wait()
	}
	var first *worker
	select {
	case <-coordinator.Done():
	case first = <-workers.failed:
		select {
		case <-coordinator.Done():
		case <-time.After(exitGrace):
			coordinator.Abort(first.failure())
		}
	}
	failedAt := time.Now()
	if err := coordinator.Wait(); err != nil {
		workers.stop(teardown - time.Since(failedAt))
		return workers.explain(err)
	}
	return workers.finish(ctx, first, job.Timeout)
}

// finish waits for the workers of a job that succeeded. One can still fail on
// its way out: a sanitizer reports then.
func (ps *workerProcesses) finish(ctx context.Context, failed *worker, timeout time.Duration) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case <-ps.gone:
	case <-waiting.Done():
	}
	ps.stop(0)
	if failed == nil && len(ps.failed) > 0 {
		failed = <-ps.failed
	}
	switch {
	case failed == nil:
		return nil
	case ctx.Err() != nil:
		return errInterrupted
	case errors.Is(waiting.Err(), context.DeadlineExceeded):
		return failed.blame(fmt.Sprintf("process %d did not exit within %v of the job's end",
			failed.process.Pid, timeout))
	}
	return ps.explain(failed.failure())
}
