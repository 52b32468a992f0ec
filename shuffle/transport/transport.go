// Package transport moves bytes between the ranks of a group. It knows buffers
// and peers, and never sees a column.
//
// Every transport takes host and device buffers, and they all keep the
// contract written on [Transport]. [Open] chooses among them.
package transport

import (
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// The names that [Options] takes and [Path] reports.
const (
	Auto = "auto" // for each pair, the first of IPC, UCX and TCP that works
	IPC  = "ipc"  // shared memory for host buffers; CUDA IPC, or else pinned shared memory, for device buffers
	TCP  = "tcp"  // sockets; device buffers pass through pinned host memory
	UCX  = "ucx"  // libucp, opened at run time
	NCCL = "nccl" // libnccl, opened at run time
)

// A Transport connects one rank to all the others. It is for one goroutine at
// a time.
type Transport interface {
	// Exchange sends and receives a batch of messages, and returns when every
	// receive buffer is filled and every send buffer may be reused. That a
	// send has returned does not mean that the peer has the data.
	//
	// The messages from one rank to another are matched in order, across
	// batches, and the two sides of a message must have the same length,
	// which may be zero. A send may wait for its receive, so two ranks that
	// send to each other list both directions in one batch. A message to the
	// rank itself is a copy, and needs its receive in the same batch.
	//
	// The caller owns the buffers, and leaves them alone during the call.
	// GPU work on them must be complete before it, and is complete after it.
	//
	// An error aborts the group, and every later call fails. Once warm,
	// Exchange allocates nothing on the Go heap.
	Exchange(sends, receives []Message) error

	// Path says how messages travel between this rank and peer.
	Path(peer group.Rank) Path

	// Close releases the transport, without waiting for other ranks. Close it
	// before the pools whose buffers it carried.
	Close() error
}

// A Message is a buffer to send to Peer, or to fill from Peer.
type Message struct {
	Peer   group.Rank
	Buffer memory.Buffer

	// Done is set on a receive to the moment at which this rank knew it to be
	// complete. It is zero when the transport cannot time single messages, and
	// may be when the batch holds nothing else.
	Done time.Time
	// Paused is how long the message stood still, before Done, while this rank
	// copied other peers' host buffers. IPC copies those one after another.
	Paused time.Duration
}

// A Path describes the way between two ranks.
type Path struct {
	Transport string // IPC, TCP, UCX or NCCL; empty for a rank and itself
	Medium    Medium
	Inferred  bool   // Medium is what a library is likely to use; nothing proved it
	Reason    string // why Auto took this transport; empty if it was named
	Detail    string // what the transport knows of its route, such as UCX's lanes, or why IPC is staged
}

// A Medium is what the bytes of a message cross. It tells a copy inside one
// card from a link.
type Medium string

// The media. For ranks that have a GPU they describe device buffers.
const (
	SameGPU    Medium = "same GPU"
	PeerGPU    Medium = "peer GPU"
	PinnedHost Medium = "pinned host memory" // from one GPU to another, without peer access
	HostMemory Medium = "host memory"
	Loopback   Medium = "loopback"
	Network    Medium = "network"
)

// Options configure [Open]. The zero value is Auto for host buffers.
type Options struct {
	// Name is one of Auto, IPC, TCP, UCX and NCCL, the same on every rank.
	// Empty means Auto.
	Name string

	// Device is the GPU that this rank's device buffers live on. With nil,
	// only host buffers can be exchanged.
	Device *memory.Device

	// Threads is how many threads IPC may use for one large host copy.
	// Zero means one.
	Threads int

	UCX UCXOptions
}

// UCXOptions are the UCX settings that have no UCX_* environment variable, or
// that take its place.
type UCXOptions struct {
	NetDevices     string // as UCX_NET_DEVICES; empty leaves the choice to UCX
	ActiveMessages bool   // active messages in place of tag matching
	ErrorHandling  bool   // ask UCX to report a failed peer, which rules out some lanes
}
