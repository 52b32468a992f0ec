package gpu

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/packed"
)

const stamp = 0x0123456789abcdef

// A sample is a run on the host.
type sample struct {
	values []byte
	width  int
}

// newSample has n values, made of the low bytes of each integer that next gives.
func newSample(width, n int, next func(i int) int64) sample {
	s, size := sample{width: width}, min(width, 8)
	for i := range n * width / size {
		s.values = binary.LittleEndian.AppendUint64(s.values, uint64(next(i)))[:(i+1)*size]
	}
	return s
}

// plainFrame makes a frame bit by bit, as backend.Layout describes it.
func plainFrame(s sample) []byte {
	if !slices.Contains([]int{1, 2, 4, 8, 16, 32}, s.width) {
		return nil
	}
	size := min(s.width, 8)
	var bases, ends, payload []byte
	var end uint32
	for values := range slices.Chunk(s.values, 1024*s.width) {
		for stream := range s.width / size {
			var block []int64
			for value := range slices.Chunk(values, s.width) {
				var word [8]byte
				copy(word[8-size:], value[stream*size:])
				block = append(block, int64(binary.LittleEndian.Uint64(word[:]))>>(64-8*size))
			}
			base := slices.Min(block)
			width, lanes := bits.Len64(uint64(slices.Max(block)-base)), (len(block)+31)/32
			rows := (len(block) + lanes - 1) / lanes
			cells := make([]byte, (rows*width+31)/32*lanes*4)
			for i, value := range block {
				for bit := range width {
					at := i/lanes*width + bit
					cells[(at/32*lanes+i%lanes)*4+at%32/8] |= byte(uint64(value-base)>>bit&1) << (at % 8)
				}
			}
			end += uint32(width)
			bases = append(bases, binary.LittleEndian.AppendUint64(nil, uint64(base))[:size]...)
			ends, payload = binary.LittleEndian.AppendUint32(ends, end), append(payload, cells...)
		}
	}
	pad := func(b []byte, to int) []byte { return append(b, make([]byte, -len(b)&(to-1))...) }
	frame := pad(append(binary.LittleEndian.AppendUint64(nil, stamp), bases...), 4)
	if frame = pad(append(pad(append(frame, ends...), 8), payload...), 8); len(frame) >= len(s.values) {
		return nil
	}
	return frame
}

const guardByte = 0xa5

// An arena is pieces of one buffer, with guard bytes between them.
type arena struct {
	whole  memory.Buffer
	pieces []memory.Buffer
	image  []byte // what it held at first
}

// arrange starts each piece at an odd multiple of its alignment.
func (r rig) arrange(pieces [][]byte, alignment func(i int) int) (a arena) {
	starts := make([]int, len(pieces))
	for i, piece := range pieces {
		for unit := alignment(i); len(a.image)%(2*unit) != unit; {
			a.image = append(a.image, guardByte)
		}
		starts[i], a.image = len(a.image), append(append(a.image, piece...), guardByte)
	}
	a.image = append(a.image, bytes.Repeat([]byte{guardByte}, 16-len(a.image)%8)...)
	a.whole = r.putBytes(a.image)
	for i, piece := range pieces {
		a.pieces = append(a.pieces, a.whole.Slice(int64(starts[i]), int64(len(piece))))
	}
	return a
}

func (r rig) arrangeWords(pieces [][]byte) arena {
	return r.arrange(pieces, func(int) int { return 8 })
}

func (r rig) arrangeRuns(samples []sample) (a arena, runs []packed.Run) {
	var pieces [][]byte
	for _, s := range samples {
		pieces = append(pieces, s.values)
	}
	a = r.arrange(pieces, func(i int) int { return min(samples[i].width, 8) })
	for i, s := range samples {
		runs = append(runs, packed.Run{Values: a.pieces[i], Width: int64(s.width)})
	}
	return a, runs
}

// guardsHold reports whether all bytes outside the pieces are as they were.
func (r rig) guardsHold(a arena) bool {
	now := r.getBytes(a.whole)
	for _, piece := range a.pieces {
		if at := piece.Address() - a.whole.Address(); piece.Len() > 0 {
			copy(now[at:], a.image[at:][:piece.Len()])
		}
	}
	return bytes.Equal(now, a.image)
}

func (r rig) putBytes(b []byte) memory.Buffer {
	buffer, err := r.pool.Allocate(int64(len(b)))
	r.must(err)
	r.must(memory.Copy(buffer, memory.Wrap(b)))
	return buffer
}

func (r rig) getBytes(buffer memory.Buffer) []byte {
	b := make([]byte, buffer.Len())
	r.must(r.Sync())
	r.must(memory.Copy(memory.Wrap(b), buffer))
	return b
}

// A dealer allocates the pieces of an arena, in order.
type dealer struct {
	*testing.T
	left []memory.Buffer
}

func (d *dealer) Allocate(n int64) (next memory.Buffer, err error) {
	if len(d.left) == 0 || d.left[0].Len() != n {
		d.Fatalf("a frame of %d bytes is not the one expected, with %d to go", n, len(d.left))
	}
	next, d.left = d.left[0], d.left[1:]
	return next, nil
}

// roundTrip holds the samples' frames against the plain ones, and what comes out of them against the samples.
func (r rig) roundTrip(samples []sample) {
	var shrinking []sample
	var want, dirt [][]byte
	shrinks := make([]bool, len(samples))
	for i, s := range samples {
		if frame := plainFrame(s); frame != nil {
			shrinks[i], shrinking = true, append(shrinking, s)
			want, dirt = append(want, frame), append(dirt, bytes.Repeat([]byte{0xff}, len(frame)))
		}
	}
	_, runs := r.arrangeRuns(samples)
	room := r.arrangeWords(dirt)
	inUse := r.pool.Stats().InUse
	frames, err := r.Compress(runs, stamp, &dealer{r.T, room.pieces})
	r.must(err)
	if more := r.pool.Stats().InUse - inUse; more != 0 || len(frames) != len(runs) || !r.guardsHold(room) {
		r.Fatalf("Compress kept %d bytes, gave %d frames for %d runs, or wrote outside them", more, len(frames),
			len(runs))
	}
	for i, frame := range frames {
		if frame.Len() > 0 != shrinks[i] {
			r.Fatalf("run %d has a frame of %d bytes for its %d", i, frame.Len(), len(samples[i].values))
		}
	}
	written := r.getBytes(room.whole)
	for i, frame := range room.pieces {
		if got := written[frame.Address()-room.whole.Address():][:frame.Len()]; !bytes.Equal(got, want[i]) {
			s := shrinking[i]
			r.Fatalf("frame %d, of %d values of %d bytes, is not the plain one", i, len(s.values)/s.width, s.width)
		}
	}

	out, runs := r.arrangeRuns(shrinking)
	r.must(r.Fill(out.whole, guardByte))
	ok, err := r.Decompress(runs, room.pieces)
	r.must(err)
	if !ok || !bytes.Equal(r.getBytes(out.whole), out.image) {
		r.Fatalf("Decompress gave %v, and must restore the runs and nothing else", ok)
	}
}

// spread gives integers that differ in so many bits, around a random base that may be negative.
func spread(random *rand.Rand, width, differing int) func(int) int64 {
	base := random.Int64() << 1 >> (64 - 8*min(width, 8)) >> differing << differing
	return func(int) int64 { return base + int64(random.Uint64()>>(64-differing)) }
}

var runWidths = []int{1, 2, 4, 8, 16, 32}

func TestFramesAreThePlainOnes(t *testing.T) {
	random, cases := rand.New(rand.NewPCG(1, 0)), map[string][]sample{"no runs": nil}
	add := func(name string, width, n int, next func(int) int64) {
		cases[name] = append(cases[name], newSample(width, n, next))
	}
	for _, width := range runWidths {
		top := 8 * min(width, 8)
		for differing := 0; differing <= top && width <= 8; differing++ {
			// The constant block in the middle lets even the widest shrink.
			next := spread(random, width, differing)
			add("every bit width", width, 2049+random.IntN(1023),
				func(i int) int64 { return next(i) * int64(1-i/1024%2) })
		}
		for _, n := range []int{0, 1, 2, 3, 10, 25, 31, 32, 33, 64, 65, 991, 993, 1023, 1024, 1025, 2048} {
			add("lengths", width, n, spread(random, width, random.IntN(top)))
			add("constants", width, n, func(int) int64 { return -7 })
		}
		add("extremes", width, 2100, func(i int) int64 {
			return map[int]int64{4: math.MinInt64, 8: math.MaxInt64, 9: -1}[i] >> (64 - top)
		})
		add("round zero", width, 1500, func(int) int64 { return random.Int64N(9) - 4 })
		add("sorted", width, 5000, func(i int) int64 { return int64(i/50 - 40) })
		add("streams", width, 1100, func(i int) int64 { return random.Int64N(1 << (1 + 13*(i%4)%top/2)) })
		add("noise", width, 2000, func(int) int64 { return int64(random.Uint64()) })
	}
	for _, width := range []int{3, 12, 24, 64} {
		add("other widths", width, 300, func(int) int64 { return 0 })
	}
	for range cudatest.Size(10_000, 300) {
		width := runWidths[random.IntN(len(runWidths))]
		add("many", width, random.IntN(20), spread(random, width, random.IntN(8*min(width, 8))))
	}
	// The host writes a run this long past the cache, and the GPU scans its widths in several blocks.
	add("long", 2, 2_200_003, spread(random, 2, 3))
	add("long", 16, 40_001, spread(random, 16, 5))
	onEveryBackend(t, func(r rig) {
		for name, samples := range cases {
			r.Run(name, func(t *testing.T) { rig{t, r.Backend, r.pool}.roundTrip(samples) })
		}
	})
}

func TestFlagsTakeAboutABitEach(t *testing.T) {
	const n = 100_000
	random := rand.New(rand.NewPCG(2, 0))
	onEveryBackend(t, func(r rig) {
		_, runs := r.arrangeRuns([]sample{
			newSample(1, n, func(int) int64 { return random.Int64N(2) }),
			newSample(1, n, func(int) int64 { return 1 }),
		})
		frames, err := r.Compress(runs, stamp, r.pool)
		r.must(err)
		for i, most := range []float64{1.05, 0.05} {
			if each := 8 * float64(frames[i].Len()) / n; each == 0 || each > most {
				r.Errorf("run %d takes %.3f bits a flag, want at most %v", i, each, most)
			}
		}
	})
}

// damage changes a copy of a sample's frame, and says whether that is sure to leave it ill formed.
func damage(random *rand.Rand, s sample) (frame []byte, sure bool) {
	frame = plainFrame(s)
	size, streams := min(s.width, 8), max(1, s.width/8)
	blocks := (len(s.values)/s.width + 1023) / 1024 * streams
	end := frame[(8+blocks*size+3)&^3+4*random.IntN(blocks):]
	switch random.IntN(6) {
	case 0:
		return frame[:random.IntN(len(frame))], true
	case 1:
		return frame[:random.IntN(len(frame)/8)*8], true
	case 2:
		return append(frame, make([]byte, 4+4*random.IntN(6))...), true
	case 3:
		binary.LittleEndian.PutUint32(end, []uint32{1 << 10, 1 << 27, 1 << 31, math.MaxUint32}[random.IntN(4)])
		return frame, true
	case 4:
		end[0] += byte(random.IntN(9) - 4)
	default:
		for range 4 {
			frame[random.IntN(min(len(frame), 64))] = byte(random.Uint32())
		}
	}
	return frame, false
}

func TestDamagedFramesDoNoHarm(t *testing.T) {
	verdicts := map[uint64]bool{} // the first engine's
	onEveryBackend(t, func(r rig) {
		for seed := range uint64(cudatest.Size(300, 100)) {
			random := rand.New(rand.NewPCG(seed, 3))
			width := runWidths[random.IntN(len(runWidths))]
			s := newSample(width, 200+random.IntN(2000), spread(random, width, random.IntN(6*min(width, 8))))
			frame, sure := damage(random, s)
			out, runs := r.arrangeRuns([]sample{s})
			// The frame has an allocation to itself, so that the simulator sees a read past its end.
			ok, err := r.Decompress(runs, []memory.Buffer{r.putBytes(frame)})
			r.must(err)
			if first, seen := verdicts[seed]; ok && sure || seen && ok != first || !r.guardsHold(out) {
				r.Fatalf("seed %d: Decompress gave %v, or wrote outside the run", seed, ok)
			}
			verdicts[seed] = ok
		}
	})
}

func TestOnlyAnEmptyRunHasAnEmptyFrame(t *testing.T) {
	onEveryBackend(t, func(r rig) {
		some := r.put(make([]uint64, 100))
		for _, c := range []struct {
			run    packed.Run
			frames []memory.Buffer
			want   bool
		}{
			{packed.Run{Width: 8}, []memory.Buffer{{}}, true},
			{packed.Run{Width: 8}, []memory.Buffer{some}, false},
			{packed.Run{Values: some, Width: 8}, []memory.Buffer{{}}, false},
			{packed.Run{Values: some, Width: 8}, nil, false},
			{packed.Run{Values: some}, []memory.Buffer{some}, false},
		} {
			if ok, err := r.Decompress([]packed.Run{c.run}, c.frames); ok != c.want || err != nil {
				r.Errorf("%+v: got %v, %v", c, ok, err)
			}
		}
	})
}

func TestChecksumsSeeEveryBitAndTheOrder(t *testing.T) {
	onEveryBackend(t, func(r rig) {
		random := rand.New(rand.NewPCG(4, 0))
		for _, words := range []int{2, 33, chunkWords, chunkWords + 1, 70_001} {
			plain := newSample(8, words, func(int) int64 { return random.Int64() }).values
			half := words / 2 * 8
			variants := [][]byte{
				plain, slices.Concat(plain[half:], plain[:half]), slices.Concat(plain, make([]byte, 8)),
			}
			for _, bit := range []int{0, 64*words - 1, 1 + random.IntN(63), 64 + random.IntN(64*words-65)} {
				flipped := slices.Clone(plain)
				flipped[bit/8] ^= 1 << (bit % 8)
				variants = append(variants, flipped)
			}
			buffers := r.arrangeWords(append(variants, nil, plain, nil)).pieces
			sums, err := r.Checksums(buffers)
			r.must(err)
			alone, err := r.Checksums(buffers[:1])
			r.must(err)
			n := len(variants)
			if sums[0] != alone[0] || sums[0] != sums[n+1] || sums[n] != sums[n+2] {
				r.Errorf("%d words: equal buffers differ in %x and %x", words, sums, alone)
			}
			if distinct := slices.Compact(slices.Sorted(slices.Values(sums[:n+1]))); len(distinct) != n+1 {
				r.Errorf("%d words: different buffers agree in %x", words, sums[:n+1])
			}
		}
		for n := range 2 {
			if sums, err := r.Checksums(make([]memory.Buffer, n)); len(sums) != n || err != nil {
				r.Errorf("%d empty buffers gave %v, %v", n, sums, err)
			}
		}
	})
}
