package transport

import (
	"errors"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/ucx"
)

// BenchmarkUCXOwnCost times an 8-byte message from its send to the end of its
// receive. One goroutine plays both ranks, so nothing waits and no cache line
// crosses between cores. What is left is the work of UCX and of this package,
// which makes it an upper bound on what we add to a latency.
func BenchmarkUCXOwnCost(b *testing.B) {
	if _, err := ucx.Version(); err != nil {
		b.Skip(err)
	}
	b.Setenv("UCX_TLS", "sysv")
	for _, mode := range []string{"tags", "active"} {
		b.Run(mode, func(b *testing.B) {
			receiver, finished := make(chan Transport, 1), make(chan struct{})
			options := overUCX(UCXOptions{ActiveMessages: mode == "active"})
			err := errors.Join(withTransport(2, testTimeout, options, func(r *rig) error {
				r.Enter("ping-pong")
				if r.Rank() == 1 {
					receiver <- r.transport
					<-finished
					return nil
				}
				defer close(finished)
				return timeMessages(b, r.transport, <-receiver)
			})...)
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}

// timeMessages sends from rank 0 to rank 1 until b has had enough.
func timeMessages(b *testing.B, sender, receiver Transport) (err error) {
	pool, err := memory.NewPool(memory.Options{Kind: memory.Host})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	both, err := pool.Allocate(16)
	if err != nil {
		return err
	}
	defer pool.Release(both)
	sends, receives := []Message{{Peer: 1, Buffer: both.Slice(0, 8)}}, []Message{{Peer: 0, Buffer: both.Slice(8, 8)}}
	b.ReportAllocs()
	for b.Loop() {
		if err := sender.Exchange(sends, nil); err != nil {
			return err
		}
		if err := receiver.Exchange(nil, receives); err != nil {
			return err
		}
	}
	return nil
}
