package transport

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// ipc moves messages between the ranks of one machine.
//
// Each direction of a pair is a ring in shared memory, which ipc_ring.go draws.
// Small host messages travel in the ring. For any other the ring carries only a
// reference into the sender's slab, which the receiver maps once and copies from,
// so the bytes move once, straight to their place, and device memory never visits
// the host. The sender learns that it may reuse a buffer when the receiver's
// count of consumed cells passes the reference.
//
// Memory that cannot be shared goes in fragments: host memory through the ring's
// slots, and device memory through a [bounceBuffer]. A pair of GPUs without CUDA
// IPC is staged: all its device buffers go that way, through pinned host memory.
//
// Each link has a stream of its own, so that all peers' copies run at once and
// each is seen to end on its own. Only where all peers are on this rank's GPU do
// the links share one stream, which is waited for once.
//
// A Unix socket beside the rings carries slab handles, and shows when the peer
// is gone. No rank reads another's private memory, so ptrace rules and PID
// namespaces do not matter.
type ipc struct {
	*setup
	pacer   pacer
	mailbox *mailbox
	copier  copier
	stream  *cuda.Stream // for links without their own; nil for host buffers only
	queued  bool         // stream holds copies that nobody has waited for
	peers   int

	hostCopyTime time.Duration // in this batch, for all links

	links  []*ipcLink // by peer; nil where there is none
	active []*ipcLink // those with work left in this batch
}

type ipcLink struct {
	peer    group.Rank
	socket  int
	mailbox *mailbox // the peer's
	out     sender
	in      receiver

	obstacle string // what rules out CUDA IPC; empty if nothing does
}

func (l *ipcLink) staged() bool { return l.obstacle != "" }

func (l *ipcLink) busy() bool { return l.out.busy() || l.in.busy() }

func (t *ipc) Path(peer group.Rank) Path {
	path := Path{Transport: IPC, Medium: t.directMedium(peer), Detail: "shared memory"}
	if l := t.links[peer]; l.staged() {
		path.Medium, path.Detail = PinnedHost, l.obstacle
	} else if path.Medium != HostMemory {
		path.Detail = "CUDA IPC"
	}
	return path
}

func (t *ipc) Exchange(sends, receives []Message) error {
	if len(sends) == 1 && len(receives) == 0 && t.trySendInline(&sends[0]) ||
		len(sends) == 0 && len(receives) == 1 && t.tryReceiveInline(&receives[0]) {
		return nil
	}
	t.active, t.hostCopyTime = t.active[:0], 0
	for i := range sends {
		l := t.activate(sends[i].Peer)
		l.out.messages = append(l.out.messages, &sends[i])
	}
	for i := range receives {
		l := t.activate(receives[i].Peer)
		l.in.messages = append(l.in.messages, &receives[i])
	}
	t.stagger()
	err := t.run()
	if err != nil {
		t.drain()
	}
	return err
}

func (t *ipc) activate(peer group.Rank) *ipcLink {
	l := t.links[peer]
	if !l.busy() {
		t.active = append(t.active, l)
	}
	return l
}

// stagger has each rank start with the next one up, so that they do not all
// read from the same GPU or memory controller at once.
func (t *ipc) stagger() {
	if len(t.active) > 1 {
		self, size := int(t.group.Rank()), len(t.links)
		slices.SortFunc(t.active, func(a, b *ipcLink) int {
			return (int(a.peer)-self+size)%size - (int(b.peer)-self+size)%size
		})
	}
}

func (t *ipc) run() error {
	for moved := true; len(t.active) > 0; {
		var err error
		if moved {
			t.pacer.progressed()
		}
		if moved, err = t.pass(); err == nil && !moved {
			moved, err = t.idle()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pass does what can be done without waiting. All sends are posted before any
// copy starts, so that the peers copy at the same time.
func (t *ipc) pass() (moved bool, err error) {
	for _, l := range t.active {
		if l.out.busy() {
			sent, err := t.send(l)
			if err != nil {
				return false, err
			}
			moved = moved || sent
		}
	}
	for _, l := range t.active {
		if l.in.busy() {
			received, err := t.receive(l)
			if err != nil {
				return false, receiveError(t.group, l.peer, err)
			}
			moved = moved || received
		}
	}
	if moved {
		t.prune()
	}
	return moved, nil
}

func (t *ipc) prune() {
	t.active = slices.DeleteFunc(t.active, func(l *ipcLink) bool { return !l.busy() })
}

func (t *ipc) Close() error {
	t.copier.close()
	var err error
	for _, l := range t.links {
		if l != nil {
			err = errors.Join(err, l.close())
		}
	}
	if t.stream != nil {
		err = errors.Join(err, t.stream.Close())
	}
	if t.mailbox != nil {
		err = errors.Join(err, t.mailbox.close())
	}
	return err
}

func (l *ipcLink) close() error {
	err := unix.Close(l.socket)
	for _, mapping := range l.in.mappings {
		err = errors.Join(err, mapping.Close())
	}
	if l.out.bounce != nil {
		err = errors.Join(err, l.out.bounce.close())
	}
	if l.in.queue != nil {
		err = errors.Join(err, l.in.queue.close())
	}
	if l.mailbox != nil {
		err = errors.Join(err, l.mailbox.close())
	}
	return err
}
