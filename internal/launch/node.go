package launch

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/internal/control"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// runNode supplies workers to a coordinator in another process.
func runNode(ctx context.Context, job Job) error {
	c := job.Cluster
	// A wrong interface is refused before any wait.
	if _, err := ownAddress(ctx, "", c.Interface); err != nil {
		return err
	}
	found, err := search(ctx, c, job.Timeout)
	if err != nil {
		return err
	}
	a, err := job.assign(ctx, found.address, found.secret)
	if err != nil {
		return err
	}
	a.ServerFile = found.file
	if c.Role == Launched {
		return a.forRanks(c.Launcher.Rank, 1)[0].become()
	}
	workers, err := spawn(a.forRanks(c.FirstRank, c.PerNode), job.Stderr)
	if err != nil {
		return err
	}
	return workers.watch(ctx, a.Join)
}

// assign returns the assignment, but for its rank, of a worker in a cluster.
func (job Job) assign(ctx context.Context, address string, secret []byte) (assignment, error) {
	c := job.Cluster
	advertise, err := ownAddress(ctx, "", c.Interface)
	return assignment{
		Join: group.JoinOptions{
			Address: address, Secret: secret, Size: c.Workers, Timeout: job.Timeout,
			Advertise: advertise, Settings: c.Settings,
		},
		Place: Place{LocalRank: c.Launcher.LocalRank, Devices: c.Devices},
	}, err
}

// watch waits for the workers of a node. Each of them ends by itself when the
// job does, unless it is stopped; so that is the one thing to look for.
func (ps *workerProcesses) watch(ctx context.Context, join group.JoinOptions) error {
	const interval = 250 * time.Millisecond
	timeout := join.Timeout
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for stoppedFor := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			ps.stop(0)
			return errInterrupted
		case w := <-ps.failed:
			if !w.joined && w.outcome == "" {
				w.joinAndHangUp(ctx, join)
			}
			ps.stop(teardown)
			return ps.explain(w.failure())
		case <-ps.gone:
			return ps.finish(ctx, nil, timeout)
		case <-ticker.C:
		}
		i := slices.IndexFunc(ps.workers, (*worker).stopped)
		if i < 0 {
			stoppedFor = 0
		} else if stoppedFor += interval; stoppedFor > timeout+time.Second { // the coordinator speaks first
			ps.stop(0)
			w := ps.workers[i]
			return w.blame(fmt.Sprintf("process %d has been stopped for %v", w.process.Pid, timeout))
		}
	}
}

// joinAndHangUp joins in place of a worker that died before it could, and hangs up.
// The coordinator then reports the death now, and not an absence at its deadline.
func (w *worker) joinAndHangUp(ctx context.Context, join group.JoinOptions) {
	ctx, cancel := context.WithTimeout(ctx, teardown)
	defer cancel()
	conn, err := control.Dial(ctx, join.Address, join.Secret)
	if err != nil {
		return
	}
	defer conn.Close()
	host, _ := os.Hostname()
	hello := control.Hello{
		Member: control.Member{Host: host, Address: loopback, PID: w.process.Pid},
		Rank:   int(w.rank), Size: join.Size,
	}
	_, _ = conn.Write(control.AppendFrame(nil, control.KindHello, control.Encode(hello)))
}
