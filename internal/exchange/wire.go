package exchange

import (
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/owned"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// A Wire is the messages in which some tables travel. Each run of a piece is one message: the run
// itself or, after [Wire.Compress], a frame in its place if that is smaller.
//
// A transport must be told the length of what it receives. So the ranks share each frame's length
// beforehand, as they do the counts of rows, and with it a checksum. A frame is not decoded until
// it is known to be the one that was sent.
type Wire struct {
	peers   Peers
	pool    *memory.Pool
	codec   packed.Codec
	out, in [][]message // by batch*ranks + peer
	// mostRuns bounds the messages of one batch to one peer, and is the same on all ranks.
	mostRuns int

	sent     owned.Buffers   // frames
	received []owned.Buffers // frames, by batch
}

// A message stands for one run.
type message struct {
	run  packed.Run
	peer int // the rank that it goes to or comes from
	frameInfo
	frame memory.Buffer
}

// A frameInfo is what the receiver must know of a frame beforehand. It is zero for a run that goes as it is.
type frameInfo struct{ bytes, checksum int64 }

// NewWire lists the messages of the tables that [Prepare] returned for so many batches.
func NewWire(peers Peers, pool *memory.Pool, batches int, tables []*Table) *Wire {
	pieces := batches * peers.Ranks
	w := &Wire{
		peers: peers, pool: pool, out: make([][]message, pieces), in: make([][]message, pieces),
		sent: owned.In(pool), received: make([]owned.Buffers, batches),
	}
	for _, t := range tables {
		for piece := range pieces {
			batch, peer := piece/peers.Ranks, piece%peers.Ranks
			for _, run := range t.Outgoing(batch, peer) {
				w.out[piece] = append(w.out[piece], message{run: run, peer: peer})
			}
			for _, run := range t.Incoming(batch, peer) {
				w.in[piece] = append(w.in[piece], message{run: run, peer: peer})
			}
		}
		w.mostRuns += t.send.MostRuns()
	}
	return w
}

// Compress makes the frames of all batches. All ranks must call it, before any batch travels. When stamp
// changes from one exchange to the next, a frame left over from the last cannot pass for this one's.
func (w *Wire) Compress(codec packed.Codec, stamp uint64) error {
	w.codec = codec
	var runs []packed.Run
	index := map[uintptr]int{} // of each run: a broadcast sends the same ones to every rank
	for _, messages := range w.out {
		for _, m := range messages {
			if _, known := index[m.run.Values.Address()]; !known {
				index[m.run.Values.Address()], runs = len(runs), append(runs, m.run)
			}
		}
	}
	frames, err := codec.Compress(runs, stamp, &w.sent)
	if err != nil {
		return err
	}
	checksums, err := codec.Checksums(frames)
	if err != nil {
		return err
	}
	for _, messages := range w.out {
		for i := range messages {
			m := &messages[i]
			if at := index[m.run.Values.Address()]; frames[at].Len() > 0 {
				m.frame = frames[at]
				m.frameInfo = frameInfo{bytes: m.frame.Len(), checksum: int64(checksums[at])}
			}
		}
	}
	return w.shareFrameInfo()
}

// shareFrameInfo tells each incoming message the length and checksum that it has at its sender.
func (w *Wire) shareFrameInfo() error {
	at := func(piece, i int) int { return 2 * (piece*w.mostRuns + i) }
	mine := make([]int64, at(len(w.out), 0))
	for piece, messages := range w.out {
		for i, m := range messages {
			mine[at(piece, i)], mine[at(piece, i)+1] = m.bytes, m.checksum
		}
	}
	all, err := AllGather(w.peers, mine)
	if err != nil {
		return err
	}
	for piece, messages := range w.in {
		batch, from := piece/w.peers.Ranks, piece%w.peers.Ranks
		for i := range messages {
			theirs := all[from][at(batch*w.peers.Ranks+w.peers.Rank, i):]
			messages[i].frameInfo = frameInfo{bytes: theirs[0], checksum: theirs[1]}
		}
	}
	return nil
}

// A Post is the buffers of one exchange between a rank and its peers.
type Post struct {
	// Outgoing and Incoming are indexed by peer. Each list matches the peer's, in order and size.
	Outgoing, Incoming [][]memory.Buffer
	// Saved is how many more bytes would go out without compression.
	Saved int64
}

// Post returns a batch's buffers, and allocates those for the frames that will arrive. The engine
// must have no work queued, since that may still use memory which the pool hands out.
func (w *Wire) Post(batch int) (p Post, err error) {
	ranks := w.peers.Ranks
	p = Post{Outgoing: make([][]memory.Buffer, ranks), Incoming: make([][]memory.Buffer, ranks)}
	w.received[batch] = owned.In(w.pool)
	for peer := range ranks {
		for _, m := range w.out[batch*ranks+peer] {
			p.Outgoing[peer] = append(p.Outgoing[peer], m.buffer())
			p.Saved += m.run.Values.Len() - m.buffer().Len()
		}
		incoming := w.in[batch*ranks+peer]
		for i := range incoming {
			m := &incoming[i]
			if m.bytes > 0 {
				if m.frame, err = w.received[batch].Allocate(m.bytes); err != nil {
					return p, err
				}
			}
			p.Incoming[peer] = append(p.Incoming[peer], m.buffer())
		}
	}
	return p, nil
}

func (m *message) buffer() memory.Buffer {
	if m.bytes > 0 {
		return m.frame
	}
	return m.run.Values
}

// Decompress turns the frames of a batch that has arrived into its rows, and frees them. It may run
// while the next batch travels.
func (w *Wire) Decompress(batch int) error {
	defer w.received[batch].Release()
	if batch == len(w.received)-1 {
		w.sent.Release()
	}
	arrived := slices.Concat(w.in[batch*w.peers.Ranks:][:w.peers.Ranks]...)
	compressed := slices.DeleteFunc(arrived, func(m message) bool { return m.bytes == 0 })
	runs, frames := make([]packed.Run, len(compressed)), make([]memory.Buffer, len(compressed))
	for i, m := range compressed {
		runs[i], frames[i] = m.run, m.frame
	}
	got, err := w.codec.Checksums(frames)
	if err != nil {
		return err
	}
	for i, m := range compressed {
		if int64(got[i]) != m.checksum {
			return errChanged("a compressed frame", m.peer, w.peers.Rank)
		}
	}
	ok, err := w.codec.Decompress(runs, frames)
	if err == nil && !ok {
		err = fmt.Errorf("%w: rank %d cannot decode a compressed frame", packed.ErrDamaged, w.peers.Rank)
	}
	return err
}

func errChanged(what string, from, to int) error {
	return fmt.Errorf("%w: %s changed on its way from rank %d to rank %d", packed.ErrDamaged, what, from, to)
}

// Release frees the frames that are left.
func (w *Wire) Release() {
	w.sent.Release()
	for batch := range w.received {
		w.received[batch].Release()
	}
}
