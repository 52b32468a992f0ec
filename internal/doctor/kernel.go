package doctor

import (
	_ "embed"
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

//go:embed ptx/squares.ptx
var squaresPTX string

// trySquares has the driver compile a kernel, runs it with a few blocks for each
// multiprocessor, and checks every answer.
func trySquares(pool *memory.Pool) error {
	const threads = 256
	device := (*cuda.Device)(pool.Device())
	kernel, err := device.Kernel(squaresPTX, "squares")
	if err != nil {
		return err
	}
	blocks := 4 * device.Info().Multiprocessors
	answers := make([]byte, 8*blocks*threads)
	out, err := pool.Allocate(int64(len(answers)))
	if err != nil {
		return err
	}
	first := rand.Uint64() // so that no earlier run's answers are right
	if err := device.Stream().Launch(kernel, blocks, threads, 0, uint64(out.Address()), first); err != nil {
		return err
	}
	if err := memory.Copy(memory.Wrap(answers), out); err != nil {
		return err
	}
	return checkSquares(answers, first)
}

func checkSquares(answers []byte, first uint64) error {
	for i := range uint64(len(answers) / 8) {
		if got, want := binary.LittleEndian.Uint64(answers[8*i:]), (first+i)*(first+i); got != want {
			return fmt.Errorf("thread %d of a kernel answered %#x, not %#x", i, got, want)
		}
	}
	return nil
}
