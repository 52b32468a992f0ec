package transport

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"

	"github.com/shufflebench/shufflebench/internal/driver/slab"
	"github.com/shufflebench/shufflebench/internal/race"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// scenarios are the clauses of the contract. Every rank runs the same one.
var scenarios = map[string]func(*rig) error{
	"boundaries":       boundaries,
	"all to all":       allToAll,
	"long batch":       longBatch,
	"uneven batches":   unevenBatches,
	"one at a time":    oneAtATime,
	"random":           randomBatches,
	"paths":            paths,
	"mixed kinds":      mixedKinds,
	"steady state":     steadyState,
	"fresh memory":     freshMemory,
	"sent too much":    func(r *rig) error { return disagree(r, 100_001, 100_000) },
	"sent too little":  func(r *rig) error { return disagree(r, 99_999, 100_000) },
	"sent a byte less": func(r *rig) error { return disagree(r, 7, 8) },
	// Cutting the first into fragments must not turn either into host bytes.
	"huge and tiny": func(r *rig) error {
		return r.deliver(1, letter{from: 0, to: 1, bytes: 320_000_000}, letter{from: 0, to: 1, bytes: 40})
	},
	"past 32 bits": func(r *rig) error {
		for i, n := range []int64{1<<31 - 1, 1<<31 + 1, 1<<32 + 1} {
			if err := r.deliver(uint64(i), letter{from: 0, to: 1, bytes: n}); err != nil {
				return err
			}
		}
		return nil
	},
}

func (r *rig) last() group.Rank { return group.Rank(r.Size() - 1) }

// boundaries sends every size at which a transport changes its method, and
// one byte less and more.
func boundaries(r *rig) error {
	edges := []int64{1, inlineBytes, minSlotBytes, maxSlotBytes, ringSlots * maxSlotBytes, maxFragmentBytes, slotsPerStream * maxFragmentBytes, windowBytes}
	if peers := max(r.Size()-1, 1); r.transport.Path(r.last()-r.Rank()).Medium == PinnedHost {
		edges = append(edges, bounceBytes(slab.Pinned, peers)/queueDepth, bounceBytes(slab.Pinned, peers))
	} else if r.source == gpuBorrowed || r.source == gpuManaged {
		edges = append(edges, bounceBytes(slab.GPU, peers)/queueDepth, bounceBytes(slab.GPU, peers))
	}
	for i, edge := range edges {
		var letters []letter
		for n := edge - 1; n <= edge+1; n++ {
			letters = append(letters, letter{from: 0, to: r.last(), bytes: n, skew: n % 2})
		}
		if err := r.deliver(uint64(i), letters...); err != nil {
			return err
		}
	}
	return nil
}

// allToAll has every rank list all its sends, most larger than a ring, before
// its receives.
func allToAll(r *rig) error {
	var letters []letter
	for from := range group.Rank(r.Size()) {
		for to := range group.Rank(r.Size()) {
			letters = append(letters, letter{from: from, to: to, bytes: 8<<20/int64(r.Size()*r.Size()) + int64(from)}, letter{from: from, to: to, bytes: 40})
		}
	}
	return r.deliver(2, letters...)
}

// longBatch has more messages, both ways, than a ring has cells.
func longBatch(r *rig) error {
	var letters []letter
	for i := range int64(ringCells + 50) {
		letters = append(letters, letter{from: 0, to: r.last(), bytes: i * 53})
		if r.device == nil || i%16 == 0 { // on a GPU each costs a millisecond to check
			letters = append(letters, letter{from: r.last(), to: 0, bytes: maxSlotBytes + i})
		}
	}
	return r.deliver(3, letters...)
}

// oneAtATime sends small messages, each a batch of its own, more than once
// around a ring.
func oneAtATime(r *rig) error {
	count := int64(3 * ringCells)
	if r.device != nil {
		count = 8
	}
	for i := range count {
		if err := r.deliver(uint64(i), letter{from: 0, to: r.last(), bytes: i % (inlineBytes + 2)}); err != nil {
			return err
		}
	}
	return nil
}

// unevenBatches sends in one batch what is received in three.
func unevenBatches(r *rig) error {
	if r.Size() == 1 {
		return r.deliver(4)
	}
	letters := []letter{{from: 0, to: 1, bytes: 300_000}, {from: 0, to: 1, bytes: 5}, {from: 0, to: 1, bytes: 70_000}}
	if r.Rank() != 1 {
		return r.deliver(4, letters...)
	}
	for i := range letters {
		only := make([]letter, len(letters)) // the others are from rank 0 to itself
		only[i] = letters[i]
		if err := r.deliver(4, only...); err != nil {
			return err
		}
	}
	return nil
}

func randomBatches(r *rig) error {
	random := rand.New(rand.NewPCG(r.seed, 0))
	for salt := range uint64(8) {
		letters := make([]letter, random.IntN(12))
		for i := range letters {
			letters[i] = letter{
				from: group.Rank(random.IntN(r.Size())), to: group.Rank(random.IntN(r.Size())),
				bytes: random.Int64N(1 << random.IntN(21)), skew: random.Int64N(9),
			}
		}
		if err := r.deliver(salt, letters...); err != nil {
			return err
		}
	}
	return nil
}

func paths(r *rig) error {
	for peer := range group.Rank(r.Size()) {
		path := r.transport.Path(peer)
		if (path.Transport == "") != (peer == r.Rank()) || path.Transport == Auto || path.Medium == "" || path.Medium == Network {
			return fmt.Errorf("the path to rank %d is %+v", peer, path)
		}
		if r.staged != nil && peer != r.Rank() && (r.staged(peer) || r.staged(r.Rank())) && path.Medium != PinnedHost {
			return fmt.Errorf("the path to rank %d is %+v, although one side has no CUDA IPC", peer, path)
		}
		if path.Medium == PeerGPU && path.Transport != "" && path.Inferred != (path.Transport != IPC) {
			return fmt.Errorf("the path to rank %d is %+v, and only ipc proves one between GPUs", peer, path)
		}
	}
	return nil
}

// mixedKinds sends between host and device: a message ends up wherever its
// receive buffer is.
func mixedKinds(r *rig) error {
	var letters []letter
	for _, n := range []int64{40, 5000, 3<<20 + 1} {
		for _, host := range []source{goMemory, hostPooled} {
			letters = append(letters, letter{from: 0, to: 1, bytes: n, send: host}, letter{from: 0, to: 1, bytes: n, receive: host})
		}
	}
	return r.deliver(5, letters...)
}

func steadyState(r *rig) error {
	if r.Rank() > 1 {
		return nil
	}
	defer r.release()
	var batch [2][]Message
	for i, n := range []int64{8, 8, 3000, 3000, 300_000, 300_000} {
		b, err := r.allocate(r.source, n)
		if err != nil {
			return err
		}
		batch[i%2] = append(batch[i%2], Message{Peer: 1 - r.Rank(), Buffer: b})
	}
	const rounds = 100
	var before, after runtime.MemStats
	for i := range 2 * rounds {
		if i == rounds {
			runtime.ReadMemStats(&before)
		}
		if err := r.transport.Exchange(batch[0], batch[1]); err != nil {
			return err
		}
	}
	runtime.ReadMemStats(&after)
	// The runtime and the group's heartbeat may allocate a little meanwhile.
	if n := after.Mallocs - before.Mallocs; n >= rounds/2 && !race.Enabled {
		return fmt.Errorf("%d heap allocations in %d exchanges", n, rounds)
	}
	return nil
}

// freshMemory sends from pool after pool. A receiver that held on to them all
// would keep their memory alive.
func freshMemory(r *rig) error {
	var warm int
	for i := range 40 {
		if err := r.deliver(uint64(i), letter{from: 0, to: 1, bytes: 100_000 + int64(i)*4096}); err != nil {
			return err
		}
		if err := r.pools[r.source].Close(); err != nil {
			return err
		}
		delete(r.pools, r.source)
		maps, err := os.ReadFile("/proc/self/maps")
		if err != nil {
			return err
		}
		descriptors, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			return err
		}
		if held := strings.Count(string(maps), "memfd:") + len(descriptors); i == 4 {
			warm = held
		} else if i > 4 && held > warm+4 {
			return fmt.Errorf("shared mappings and descriptors grew from %d to %d", warm, held)
		}
	}
	return nil
}

func disagree(r *rig, sent, expected int64) error {
	l := letter{from: 0, to: 1, bytes: expected}
	if r.Rank() == 0 {
		l.bytes = sent
	}
	return r.deliver(6, l)
}
