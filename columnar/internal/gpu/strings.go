package gpu

import (
	"errors"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

var (
	sumLengths    = kernel{"strings", "sum_lengths"}
	scanSums      = kernel{"strings", "scan_sums"}
	writeOffsets  = kernel{"strings", "write_offsets"}
	rebaseOffsets = kernel{"strings", "rebase_offsets"}
	moveStrings   = kernel{"strings", "move_strings"}
	sumListed     = kernel{"strings", "sum_listed"}
	gatherStrings = kernel{"strings", "gather_strings"}
)

// The shapes of strings.cu's kernels. A block of move_strings gets a little
// under two rows a thread, so that a run above the average takes no third turn.
const scanThreads, scanItems, moveThreads, moveRows = 256, 8, 256, 496

// Scan implements [backend.Backend].
func (b *Backend) Scan(offsets, lengths memory.Buffer, at ...int64) ([]int64, error) {
	picked, err := b.stage(padded(8 * len(at)))
	if err != nil {
		return nil, err
	}
	copy(memory.View[int64](picked), at)
	if err := b.scan(address(offsets), address(lengths), lengths.Len()/4); err != nil {
		return nil, err
	}
	err = errors.Join(
		b.launch(pickWords, threadEach(int64(len(at))), address(picked), address(offsets), uint64(len(at))),
		b.Sync(),
	)
	return slices.Clone(memory.View[int64](picked)[:len(at)]), err
}

// scan queues the making of rows+1 int64 offsets from uint32 lengths.
func (b *Backend) scan(offsetsAt, lengthsAt uint64, rows int64) error {
	all := grid{blocks: blocksFor(rows+1, scanThreads*scanItems), threads: scanThreads}
	sums, err := b.pool.Allocate(8 * int64(all.blocks+1))
	if err != nil {
		return err
	}
	defer b.pool.Release(sums)
	return errors.Join(
		b.launch(sumLengths, all, lengthsAt, uint64(rows), address(sums)),
		b.launch(scanSums, grid{blocks: 1, threads: 1024}, address(sums), uint64(all.blocks)),
		b.launch(writeOffsets, all, lengthsAt, uint64(rows), address(sums), offsetsAt),
	)
}

// Rebase implements [backend.Backend].
func (b *Backend) Rebase(offsets memory.Buffer, base int64) error {
	n := offsets.Len() / 8
	return b.launch(rebaseOffsets, threadEach(n), address(offsets), uint64(n), uint64(base))
}

// MoveStrings implements [backend.Backend].
func (b *Backend) MoveStrings(m backend.StringMove) error {
	rows, runs := m.Starts.Len()/8, m.Runs
	if m.Dst.Len() == 0 {
		return nil
	}
	if len(runs) == 0 {
		runs = []int64{0, rows}
	}
	var runsAt uint64
	uploaded, err := b.upload(array(&runsAt, runs))
	if err != nil {
		return err
	}
	defer b.pool.Release(uploaded)
	n := len(runs) - 1
	steps := blocksFor(rows, n*moveRows)
	return b.launch(moveStrings, grid{blocks: steps * n, threads: moveThreads},
		runsAt, uint64(n), uint64(steps), address(m.Starts), address(m.Src), address(m.Offsets), address(m.Dst))
}

// GatherStrings implements [backend.Backend].
func (b *Backend) GatherStrings(job backend.StringGather, owner backend.Allocator) (text memory.Buffer, err error) {
	rows := job.Rows.Len() / 4
	all := grid{blocks: blocksFor(rows+1, scanThreads*scanItems), threads: scanThreads}
	sums, err := b.pool.Allocate(8 * int64(all.blocks+1))
	if err != nil {
		return text, err
	}
	defer b.pool.Release(sums)
	args := []uint64{address(job.Rows), uint64(rows), address(job.SrcOffsets), address(sums), address(job.Offsets)}
	err = errors.Join(
		b.launch(sumListed, all, args...),
		b.launch(scanSums, grid{blocks: 1, threads: 1024}, address(sums), uint64(all.blocks)),
	)
	if err != nil {
		return text, err
	}
	total, err := b.counter(address(sums) + 8*uint64(all.blocks))
	if err != nil {
		return text, err
	}
	if text, err = owner.Allocate(total); err != nil {
		return text, err
	}
	return text, b.launch(gatherStrings, all, append(args, address(job.Src), address(text))...)
}
