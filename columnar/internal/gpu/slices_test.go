package gpu

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// within gives b at an offset in a buffer whose other bytes have all their bits set.
func (r rig) within(b []byte, offset int) memory.Buffer {
	whole := bytes.Repeat([]byte{0xff}, (offset+len(b))&^7+8)
	copy(whole[offset:], b)
	return r.putBytes(whole).Slice(int64(offset), int64(len(b)))
}

func TestPackTakesBytesFromAnywhere(t *testing.T) {
	onEveryBackend(t, func(r rig) {
		random := rand.New(rand.NewPCG(8, 0))
		for offset := range 8 {
			for _, n := range []int{1, 7, 8, 9, 64, 2051} {
				flags, want := make([]byte, n), make([]byte, (n+7)/8)
				for i := range flags {
					flags[i] = byte(random.IntN(2))
					want[i/8] |= flags[i] << (i % 8)
				}
				bits := r.put(slices.Repeat([]uint64{1<<64 - 1}, (n+63)/64))
				r.must(r.Pack(bits, r.within(flags, offset)))
				if got := r.getBytes(bits)[:len(want)]; !bytes.Equal(got, want) {
					r.Fatalf("%d flags at offset %d gave %x, want %x", n, offset, got, want)
				}
			}
		}
	})
}

func TestStringsMayLieAnywhere(t *testing.T) {
	onEveryBackend(t, func(r rig) {
		for offset := range 8 {
			random, longest := rand.New(rand.NewPCG(9, uint64(offset))), []int{20, 300}[offset/4]
			lengths, list, ends := make([]uint32, 301), make([]uint32, 200), []uint64{0}
			for i := range lengths {
				lengths[i] = uint32(random.IntN(longest))
				ends = append(ends, ends[i]+uint64(lengths[i]))
			}
			offsets := r.put(make([]uint64, len(ends)))
			_, err := r.Scan(offsets, r.within(array(nil, lengths).bytes, 4*offset))
			if r.must(err); !slices.Equal(r.get(offsets), ends) {
				r.Fatalf("lengths at offset %d gave wrong offsets", 4*offset)
			}

			text := newSample(1, int(ends[len(lengths)]), func(int) int64 { return random.Int64() }).values
			var want []byte
			for i := range list {
				list[i] = uint32((i * 7) % len(lengths))
				want = append(want, text[ends[list[i]]:ends[list[i]+1]]...)
			}
			got, err := r.GatherStrings(backend.StringGather{
				Rows: r.putBytes(array(nil, list).bytes), Offsets: r.put(make([]uint64, len(list)+1)),
				SrcOffsets: offsets, Src: r.within(text, offset),
			}, r.pool)
			if r.must(err); !bytes.Equal(r.getBytes(got), want) {
				r.Fatalf("text at offset %d was gathered wrongly", offset)
			}
		}
	})
}
