package gpu

import (
	"errors"
	"math"
	"math/bits"
	"unsafe"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

// The unpartitioned join
//
// One hash table holds the whole build side, and the probe side streams past it in the order
// in which it lies. While the table stays in L2, the join's speed is set by how many sectors
// a probe row reads at random, and the table is laid out to make that two:
//
//	slots    | a bucket of 4 | a bucket of 4 | ...     a slot: | tag: hash bits | row + 1 |
//	               |
//	               v
//	nodes    | word, value | word, value | ...         by build row; value is its first move's
//
// Slots that held word and value themselves would save a read, but their empty ones would
// make the table too large for L2, and slow to fill. Reading word and value from their
// columns would cost a third read.
//
// A key has one slot however many rows have it. The row in that slot is the key's leader.
// Most build sides have no other rows, so the first probe assumes that, and learns with its
// count whether it was right. If not, each key's rows are listed and the probe is repeated:
//
//	lists    | start, rows | ...                       by leader
//	members  | the rows of a key | the rows of a key | ...
//
// So a probe takes constant time however often keys repeat, and pairs that do not fit the
// output are counted without being visited.

var (
	insertRows   = kernel{"table_build", "insert_rows"}
	samplePairs  = kernel{"table_build", "sample_pairs"}
	spreadFlags  = kernel{"table_lists", "spread_flags"}
	countMembers = kernel{"table_lists", "count_members"}
	placeLists   = kernel{"table_lists", "place_lists"}
	fillLists    = kernel{"table_lists", "fill_lists"}
	probeLists   = kernel{"table_lists", "probe_lists"}
	probeHeavy   = kernel{"table_lists", "probe_heavy"}
)

// The shapes of table.cuh and table_lists.cu.
const (
	probeThreads, probeTile   = 256, 512
	bucketBytes, nodeBytes    = 16, 16
	unitPairs, heavyTileBytes = 16 << 10, 24
)

// tableCounters mirrors Counters in table.cuh.
type tableCounters struct{ pairs, hits, heavy, repeated, listed, _ int64 }

const countersBytes = int64(unsafe.Sizeof(tableCounters{}))

// tableParams mirrors TABLE_PARAMETERS in table.cuh. Each uint64 is a device address.
type tableParams struct {
	build, probe           sideParams
	buckets                int64
	slots, nodes, counters uint64
	lists, members         uint64 // 0 until keys are known to repeat
}

func (p *tableParams) args(job *backend.Match) []uint64 {
	build, probe := &job.Build, &job.Probe
	return append(p.probe.appendTo(p.build.appendTo(make([]uint64, 0, cuda.MaximumArguments))),
		address(build.Valid), address(probe.Valid), uint64(build.Rows), uint64(probe.Rows),
		uint64(len(build.Keys.Columns)), flag(build.Keys.Narrow), flag(build.Keys.NullsEqual), flag(job.Exact),
		p.slots, uint64(p.buckets), 1<<bits.Len64(uint64(build.Rows))-1,
		p.nodes, p.lists, p.members, p.counters, uint64(job.Capacity))
}

// A hashTable implements [backend.HashTable].
type hashTable struct {
	tableParams
	*Backend
	scratch backend.Allocator
	inNodes move // whose values the nodes hold
}

// bucketsFor gives a small table room to spare, so that few probes meet a full bucket.
// A large one must rather stay in L2.
func bucketsFor(rows int64) int64 { return max(rows*3/4, min(2*rows, 128<<10)) }

// Build implements [backend.Backend].
func (b *Backend) Build(job backend.Match, scratch backend.Allocator) (backend.HashTable, error) {
	t := &hashTable{Backend: b, scratch: scratch}
	build, _ := arrange(&job.Build, job.Exact)
	t.inNodes, t.buckets = build.first, bucketsFor(job.Build.Rows)
	zeroed := countersBytes + t.buckets*bucketBytes
	buffer, err := scratch.Allocate(zeroed + job.Build.Rows*nodeBytes)
	if err != nil {
		return nil, err
	}
	t.counters = address(buffer)
	t.slots, t.nodes = t.counters+uint64(countersBytes), t.counters+uint64(zeroed)
	if err := b.Fill(buffer.Slice(0, zeroed), 0); err != nil {
		return nil, err
	}
	return t, t.withArgs(&job, func(args []uint64) error {
		return b.launch(insertRows, threadEach(job.Build.Rows), args...)
	})
}

// isPlain reports whether the join needs nothing of the keys but the words at hand.
func isPlain(job *backend.Match) bool { return job.Exact && job.Probe.Values.Len() > 0 }

// withArgs uploads what the kernels need to know of a job, for as long as launch runs.
func (t *hashTable) withArgs(job *backend.Match, launch func(args []uint64) error) error {
	var buildMoves, probeMoves []move
	if t.lists != 0 {
		t.build, buildMoves = describeSide(&job.Build)
		t.probe, probeMoves = describeSide(&job.Probe)
	} else {
		t.build, buildMoves = arrange(&job.Build, job.Exact)
		t.probe, probeMoves = arrange(&job.Probe, job.Exact)
	}
	// A late gather changes the moves, and the kernel would take the nodes' values for the first one's.
	if first := t.build.first; first.width != 0 && (first.src != t.inNodes.src || first.form != t.inNodes.form) {
		buildMoves, t.build.first = append(buildMoves, first), move{}
		t.build.otherCount++
	}
	parts := []part{array(&t.build.others, buildMoves), array(&t.probe.others, probeMoves)}
	if !isPlain(job) {
		parts = append(parts,
			array(&t.build.keys, describeKeys(job.Build.Keys.Columns...)),
			array(&t.probe.keys, describeKeys(job.Probe.Keys.Columns...)))
	}
	uploaded, err := t.upload(parts...)
	if err != nil {
		return err
	}
	defer t.pool.Release(uploaded)
	return launch(t.args(job))
}

// count runs kernels that count pairs, and gives the counters.
func (t *hashTable) count(job *backend.Match, launch func(args []uint64) error) (c tableCounters, err error) {
	if err := t.stream.Fill(uintptr(t.counters), 0, int64(unsafe.Offsetof(c.repeated))); err != nil {
		return c, err
	}
	if err := t.withArgs(job, launch); err != nil {
		return c, err
	}
	pinned, err := t.download(t.counters, int(countersBytes))
	if err != nil {
		return c, err
	}
	return *(*tableCounters)(unsafe.Pointer(&memory.View[int64](pinned)[0])), nil
}

// countAllPairs is count, and counts again with lists if that shows that keys repeat.
func (t *hashTable) countAllPairs(job *backend.Match, launch func(args []uint64) error) (tableCounters, error) {
	c, err := t.count(job, launch)
	if err == nil && c.repeated != 0 && t.lists == 0 {
		if err = t.listRows(job); err == nil {
			c, err = t.count(job, launch)
		}
	}
	return c, err
}

func (t *hashTable) listRows(job *backend.Match) error {
	rows := job.Build.Rows
	buffer, err := t.scratch.Allocate(rows * (8 + 4))
	if err != nil {
		return err
	}
	places, err := t.pool.Allocate(rows * 4)
	if err != nil {
		return err
	}
	defer t.pool.Release(places)
	t.lists, t.members = address(buffer), address(buffer)+8*uint64(rows)
	return t.withArgs(job, func(args []uint64) error {
		args = append(args, address(places))
		return errors.Join(
			t.Fill(buffer.Slice(0, 8*rows), 0),
			t.launch(countMembers, threadEach(rows), args...),
			t.launch(placeLists, threadEach(rows), t.lists, uint64(rows), t.counters),
			t.launch(fillLists, threadEach(rows), args...),
		)
	})
}

// Sample implements [backend.HashTable].
func (t *hashTable) Sample(job backend.Match, n int64) (hits, pairs int64, err error) {
	c, err := t.countAllPairs(&job, func(args []uint64) error {
		return t.launch(samplePairs, threadEach(n), append(args, uint64(n))...)
	})
	return c.hits, c.pairs, err
}

// Probe implements [backend.HashTable].
func (t *hashTable) Probe(job backend.Match) (int64, error) {
	if job.FlagsOnly {
		return 0, t.setFlags(&job)
	}
	return t.gatheringLate(job, job.Build.Rows, 0, func(job backend.Match) (int64, error) {
		c, err := t.countAllPairs(&job, func(args []uint64) error { return t.launchProbe(&job, args) })
		return c.pairs, err
	})
}

// setFlags needs no lists, since a leader's flag stands for its key.
func (t *hashTable) setFlags(job *backend.Match) error {
	job.Capacity = math.MaxInt64
	c, err := t.count(job, func(args []uint64) error { return t.launchProbe(job, args) })
	if err != nil || c.repeated == 0 || job.Build.Matched.Len() == 0 {
		return err
	}
	return t.withArgs(job, func(args []uint64) error {
		return t.launch(spreadFlags, threadEach(job.Build.Rows), args...)
	})
}

func (t *hashTable) launchProbe(job *backend.Match, args []uint64) error {
	byTile := grid{blocks: blocksFor(job.Probe.Rows, probeTile), threads: probeThreads}
	if t.lists == 0 {
		module := "probe_keys"
		if isPlain(job) {
			module = "probe_words"
		}
		return t.launch(kernel{module: module, name: "probe_unique"}, byTile, args...)
	}
	heavy, err := t.pool.Allocate(heavyTileBytes * (job.Capacity/unitPairs + 1))
	if err != nil {
		return err
	}
	defer t.pool.Release(heavy)
	args = append(args, address(heavy))
	return errors.Join(t.launch(probeLists, byTile, args...), t.launch(probeHeavy, t.wholeGPU(probeThreads), args...))
}
