package doctor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// messageSizes reach both the eager and the rendezvous path of every transport.
var messageSizes = []int64{40, 8<<20 + 1}

// Work is one of the two workers of a trial.
func Work(g *group.Group, spec []byte, send func([]byte) error) (err error) {
	var t trial
	if err := json.Unmarshal(spec, &t); err != nil {
		return err
	}
	if t.posesAsTwoHosts() {
		os.Setenv("SHUFFLEBENCH_NCCL_SHARE_GPU", "1")
	}
	// The process ends with the trial, which releases the pool and the device.
	var options memory.Options
	if t.OnGPU {
		options.Kind = memory.GPU
		if options.Device, err = memory.OpenDevice(int(g.Rank()) % t.GPUs); err != nil {
			return err
		}
	}
	pool, err := memory.NewPool(options)
	if err != nil {
		return err
	}
	link, err := transport.Open(g, transport.Options{Name: t.Transport, Device: options.Device})
	if err != nil {
		return err
	}
	g.Enter("exchange")
	for _, size := range messageSizes {
		if err := swap(g.Rank(), link, pool, size); err != nil {
			return err
		}
	}
	if path := link.Path(1 - g.Rank()); g.Rank() == 0 {
		route := string(path.Medium)
		if path.Detail != "" {
			route += " (" + path.Detail + ")"
		}
		if err := send([]byte(route)); err != nil {
			return err
		}
	}
	if _, err := g.Barrier(); err != nil {
		return err
	}
	closeErr := link.Close()
	_, err = g.Barrier()
	return cmp.Or(closeErr, err)
}

// swap exchanges size bytes with the other rank, and checks those that arrive.
func swap(me group.Rank, link transport.Transport, pool *memory.Pool, size int64) error {
	pattern := func(r group.Rank) []byte {
		b := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{byte(r), byte(size)}).Read(b) // it cannot fail
		return b
	}
	both, err := pool.Allocate(2 * size)
	if err != nil {
		return err
	}
	out, in, peer := both.Slice(0, size), both.Slice(size, size), 1-me
	if err := memory.Copy(out, memory.Wrap(pattern(me))); err != nil {
		return err
	}
	if err := link.Exchange([]transport.Message{{Peer: peer, Buffer: out}}, []transport.Message{{Peer: peer, Buffer: in}}); err != nil {
		return err
	}
	arrived := make([]byte, size)
	if err := memory.Copy(memory.Wrap(arrived), in); err != nil {
		return err
	}
	if !bytes.Equal(arrived, pattern(peer)) {
		return fmt.Errorf("a message of %d bytes arrived damaged", size)
	}
	return nil
}
