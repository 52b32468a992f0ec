// Package gpu is the engine that runs on a CUDA device.
//
// One scatter splits rows by rank and partition (scatter.cuh). The join then
// moves no column again. It has two methods, which partitioned.go and
// unpartitioned.go explain, and choose.go picks between. Each .cu file is a module
// of its own, so that the driver compiles only those that a job uses.
package gpu

import (
	"embed"
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

//go:embed ptx/*.ptx
var modules embed.FS

// Backend implements [backend.Backend] on the main stream of its pool's device.
type Backend struct {
	pool                   *memory.Pool
	device                 *cuda.Device
	stream                 *cuda.Stream
	copyStreams            [2]*cuda.Stream // for Transfer, by direction
	sharedBytes            int             // the most that a block may use
	wideBytes, sampledRows int64           // the constants of these names, but for TreatAsLarge
	kernels                map[kernel]*cuda.Kernel
	staging                staging
	tiling                 tiling // kept only so that a join leaves no large garbage
	codec                  codec  // likewise
}

// A kernel is named by its .cu file, without the ending, and its function.
type kernel struct{ module, name string }

// New makes an engine on pool's device.
func New(pool *memory.Pool) (*Backend, error) {
	device := (*cuda.Device)(pool.Device())
	b := &Backend{pool: pool, device: device, stream: device.Stream(), kernels: map[kernel]*cuda.Kernel{}}
	b.sharedBytes, b.wideBytes, b.sampledRows = device.Info().SharedBytesPerBlock, wideBytes, sampledRows
	for dir := range b.copyStreams {
		var err error
		if b.copyStreams[dir], err = device.NewStream(); err != nil {
			return nil, errors.Join(err, b.Close())
		}
	}
	return b, nil
}

// TreatAsLarge lets tables of any size take the paths for large ones, for tests.
func (b *Backend) TreatAsLarge() { b.wideBytes, b.sampledRows = 0, 0 }

// Close implements [backend.Backend].
func (b *Backend) Close() error {
	err := errors.Join(b.Sync(), b.freeStaging())
	for dir, stream := range b.copyStreams {
		if stream != nil {
			err, b.copyStreams[dir] = errors.Join(err, stream.Close()), nil
		}
	}
	return err
}

// A grid is the shape of a launch.
type grid struct{ blocks, threads, sharedBytes int }

// blocksFor is how many blocks cover n things.
func blocksFor(n int64, each int) int { return int((n + int64(each) - 1) / int64(each)) }

// threadEach is a grid with a thread for each of n things.
func threadEach(n int64) grid {
	const threads = 256
	return grid{blocks: blocksFor(n, threads), threads: threads}
}

// wholeGPU is the grid for work of which only the device knows how much there is.
func (b *Backend) wholeGPU(threads int) grid {
	return grid{blocks: 8 * b.device.Info().Multiprocessors, threads: threads}
}

func (b *Backend) launch(k kernel, g grid, args ...uint64) error {
	if g.sharedBytes > b.sharedBytes {
		return fmt.Errorf("kernel %s needs %d bytes of shared memory, and this GPU allows %d",
			k.name, g.sharedBytes, b.sharedBytes)
	}
	loaded, ok := b.kernels[k]
	if !ok {
		ptx, err := modules.ReadFile("ptx/" + k.module + ".ptx")
		if err != nil {
			return err
		}
		if loaded, err = b.device.Kernel(string(ptx), k.name); err != nil {
			return err
		}
		b.kernels[k] = loaded
	}
	return b.stream.Launch(loaded, g.blocks, g.threads, g.sharedBytes, args...)
}

// address is a buffer as a kernel's argument: null if it is empty.
func address(buffer memory.Buffer) uint64 {
	if buffer.Len() == 0 {
		return 0
	}
	return uint64(buffer.Address())
}

func flag(is bool) uint64 {
	if is {
		return 1
	}
	return 0
}

// Fill implements [backend.Backend].
func (b *Backend) Fill(dst memory.Buffer, value byte) error {
	return b.stream.Fill(dst.Address(), value, dst.Len())
}

// Sync implements [backend.Backend].
func (b *Backend) Sync() error {
	b.staging.used = 0
	return b.stream.Sync()
}

// Transfer implements [backend.Backend].
func (b *Backend) Transfer(dir backend.Direction, dst, src []memory.Buffer) error {
	stream := b.copyStreams[dir]
	for i := range dst {
		if dst[i].Len() == 0 {
			continue
		}
		if err := stream.Copy(dst[i].Address(), src[i].Address(), dst[i].Len()); err != nil {
			return errors.Join(err, stream.Sync())
		}
	}
	return stream.Sync()
}
