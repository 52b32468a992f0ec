package sendrecv

import (
	_ "embed"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

//go:embed ptx/payload.ptx
var payloadPTX string

const (
	blockThreads = 256
	blocksPerSM  = 8
)

// gpuPayload queues its checks, and waits for them all at once in wrong.
type gpuPayload struct {
	device          *cuda.Device
	filler, checker *cuda.Kernel
	verdict         memory.Buffer // one word on the device, zero while all is well
	readBack        memory.Buffer
}

// newGPUPayload takes a word from pool, for as long as the pool lives.
func newGPUPayload(pool *memory.Pool) (p *gpuPayload, err error) {
	p = &gpuPayload{device: (*cuda.Device)(pool.Device()), readBack: memory.Wrap(make([]byte, 8))}
	if p.filler, err = p.device.Kernel(payloadPTX, "payload_fill"); err != nil {
		return nil, err
	}
	if p.checker, err = p.device.Kernel(payloadPTX, "payload_check"); err != nil {
		return nil, err
	}
	if p.verdict, err = pool.Allocate(8); err != nil {
		return nil, err
	}
	return p, memory.Fill(p.verdict, 0)
}

func (p *gpuPayload) blocks(bytes int64) int {
	const blockBytes = 8 * blockThreads
	return int(min((bytes+blockBytes-1)/blockBytes, int64(blocksPerSM*p.device.Info().Multiprocessors)))
}

func (p *gpuPayload) fill(b memory.Buffer, first uint64) error {
	stream := p.device.Stream()
	address, words := uint64(b.Address()), uint64(b.Len()/wordBytes)
	if err := stream.Launch(p.filler, p.blocks(b.Len()), blockThreads, 0, address, words, first, wordStep); err != nil {
		return err
	}
	return stream.Sync()
}

func (p *gpuPayload) check(b memory.Buffer, first uint64) error {
	return p.device.Stream().Launch(p.checker, p.blocks(b.Len()), blockThreads, 0,
		uint64(b.Address()), uint64(b.Len()), first, wordStep, uint64(p.verdict.Address()))
}

func (p *gpuPayload) wrong() (bool, error) {
	err := memory.Copy(p.readBack, p.verdict)
	return p.readBack.Bytes()[0] != 0, err
}
