package host

import (
	"bytes"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

type goHeap struct{}

func (goHeap) Allocate(n int64) (memory.Buffer, error) {
	return memory.Wrap(as[byte](make([]uint64, n/8))), nil
}

// FuzzDecompress takes any bytes for a frame. Whatever values come out must survive a round trip.
func FuzzDecompress(f *testing.F) {
	b := New(1)
	for logWidth := range uint8(6) {
		for _, n := range []uint16{40, 1024, 1100} {
			values := make([]byte, int(n)<<logWidth)
			for i := range int(n) {
				values[i<<logWidth] = byte(i % 5)
			}
			frames, err := b.Compress([]packed.Run{{Values: memory.Wrap(values), Width: 1 << logWidth}}, 1, goHeap{})
			if err != nil {
				f.Fatal(err)
			}
			frame := frames[0].Bytes()
			f.Add(frame, logWidth, n)
			f.Add(frame[:len(frame)/16*8], logWidth, n)
			f.Add(bytes.Repeat([]byte{0xff}, len(frame)), logWidth, n)
		}
	}
	f.Fuzz(func(t *testing.T, frame []byte, logWidth uint8, n uint16) {
		width, heap := 1<<(logWidth%7), dirtyHeap{t: t}
		runs := []packed.Run{{Values: heap.buffer(int(n) * width), Width: int64(width)}}
		if _, err := b.Decompress(runs, []memory.Buffer{guarded(t, frame)}); err != nil {
			t.Fatal(err)
		}
		frames, err := b.Compress(runs, 1, &heap)
		if err != nil {
			t.Fatal(err)
		}
		if frames[0].Len() == 0 {
			return
		}
		again := heap.buffer(int(n) * width)
		ok, err := b.Decompress([]packed.Run{{Values: again, Width: int64(width)}}, frames)
		if !ok || err != nil || !bytes.Equal(again.Bytes(), runs[0].Values.Bytes()) {
			t.Fatalf("the round trip gave %v, %v, or other values", ok, err)
		}
	})
}
