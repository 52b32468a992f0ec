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

// Work is one worker of a trial.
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
	if len(t.GPUs) > 0 {
		options.Kind = memory.GPU
		if options.Device, err = memory.OpenDevice(t.GPUs[int(g.Rank())%len(t.GPUs)].Index); err != nil {
			return err
		}
	}
	pool, err := memory.NewPool(options)
	if err != nil {
		return err
	}
	if t.Transport == "" {
		g.Enter("kernel")
		return trySquares(pool)
	}
	link, err := transport.Open(g, transport.Options{Name: t.Transport, Device: options.Device})
	if err != nil {
		return err
	}
	g.Enter("exchange")
	for _, size := range messageSizes {
		if err := t.swap(g.Rank(), link, pool, size); err != nil {
			return err
		}
		g.Progress()
	}
	paths := make([]transport.Path, g.Size())
	for peer := range paths {
		paths[peer] = link.Path(group.Rank(peer))
	}
	message, _ := json.Marshal(paths) // plain data always encodes
	if err := send(message); err != nil {
		return err
	}
	if _, err := g.Barrier(); err != nil {
		return err
	}
	closeErr := link.Close()
	_, err = g.Barrier()
	return cmp.Or(closeErr, err)
}

// swap exchanges size bytes with every other rank, and checks those that arrive.
func (t trial) swap(me group.Rank, link transport.Transport, pool *memory.Pool, size int64) error {
	pattern := func(from, to group.Rank) []byte {
		b := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{byte(from), byte(to), byte(size)}).Read(b) // it cannot fail
		return b
	}
	var sends, receives []transport.Message
	for peer := range group.Rank(t.Workers) {
		if peer == me {
			continue
		}
		both, err := pool.Allocate(2 * size)
		if err != nil {
			return err
		}
		out, in := both.Slice(0, size), both.Slice(size, size)
		// An earlier trial may have left the right bytes in this memory.
		if err := cmp.Or(memory.Copy(out, memory.Wrap(pattern(me, peer))), memory.Fill(in, 0)); err != nil {
			return err
		}
		sends = append(sends, transport.Message{Peer: peer, Buffer: out})
		receives = append(receives, transport.Message{Peer: peer, Buffer: in})
	}
	if err := link.Exchange(sends, receives); err != nil {
		return err
	}
	arrived := make([]byte, size)
	for _, m := range receives {
		if err := memory.Copy(memory.Wrap(arrived), m.Buffer); err != nil {
			return err
		}
		if !bytes.Equal(arrived, pattern(m.Peer, me)) {
			return fmt.Errorf("a message of %d bytes from %s to %s arrived damaged", size, t.place(m.Peer), t.place(me))
		}
	}
	return nil
}

func (t trial) place(rank group.Rank) string {
	if len(t.GPUs) < 2 {
		return fmt.Sprint("rank ", rank)
	}
	return fmt.Sprint("GPU ", t.GPUs[rank].Index)
}
