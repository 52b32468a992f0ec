package launch

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// A Pair is a job of two ranks that are started by hand, each on its host.
// Each runs in the process that was started.
type Pair struct {
	Address  string        // the server's host; it listens on every interface if this is empty
	Port     int           // the server takes a free one if this is 0
	Timeout  time.Duration // longest wait with no progress; 0 means a minute
	Patience time.Duration // how long the server waits for a client; 0 means Timeout
	Stderr   io.Writer     // for notices; nil means os.Stderr

	// Settings of the client must agree with the server's.
	Settings map[string]string
}

func (p Pair) cluster() Cluster {
	return Cluster{Addresses: []string{net.JoinHostPort(p.Address, strconv.Itoa(p.Port))}}
}

// Serve waits for one client, and runs body as rank 0.
func Serve(ctx context.Context, p Pair, body func(*group.Group) error) error {
	address, err := p.cluster().listenAddress(ctx)
	if err != nil {
		return err
	}
	secret := []byte(os.Getenv(SecretVariable))
	job := Job{Timeout: p.Timeout, Stderr: shareWriter(p.Stderr), Cluster: Cluster{Settings: p.Settings}}
	options := job.listenOptions(address, 2, secret)
	options.Patience = p.Patience
	coordinator, err := group.Listen(options)
	if err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	defer context.AfterFunc(ctx, func() { coordinator.Abort(errInterrupted) })()
	var published announcement
	published.locate(coordinator.Address())
	notice(job.Stderr, "waiting for a client: --client-only --server-address %s --port %d",
		published.Address, published.Port)
	if len(secret) == 0 {
		warnOpen(job.Stderr, published.targets()[0], "set "+SecretVariable+" on both hosts")
	}
	g, err := group.Join(context.Background(), group.JoinOptions{
		Address: published.targets()[0], Secret: secret, Timeout: p.Timeout,
	})
	if err == nil {
		err = supervise(g, body)
	}
	if err != nil {
		coordinator.Abort(err)
	}
	return coordinator.Wait()
}

// Connect waits for the server, and runs body as rank 1.
func Connect(ctx context.Context, p Pair, body func(*group.Group) error) error {
	found, err := search(ctx, p.cluster(), cmp.Or(p.Timeout, group.DefaultTimeout))
	if err != nil {
		return err
	}
	g, err := group.Join(ctx, group.JoinOptions{
		Address: found.address, Secret: found.secret, Rank: 1, Size: 2, Timeout: p.Timeout, Settings: p.Settings,
	})
	if err == nil {
		// To the server, an interrupted client is a failed run.
		defer context.AfterFunc(ctx, func() { g.Abort(exit.Wrap(exit.RunFailed, errInterrupted)) })()
		err = supervise(g, body)
	}
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	}
	return err
}
