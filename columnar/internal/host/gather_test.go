package host

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// eachSeed runs a test on each processor with so many seeds.
func eachSeed(t *testing.T, seeds uint64, test func(*testing.T, *rand.Rand)) {
	eachProcessor(t, func(t *testing.T) {
		for seed := range seeds {
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 3))) })
		}
	})
}

// valueMoves divides a column into machine words, as package columnar does.
func valueMoves(src, dst memory.Buffer, width int64) (moves []backend.ColumnMove) {
	for at, piece := int64(0), min(width&-width, 8); at < width; at += piece {
		moves = append(moves, backend.ColumnMove{
			Width: int(piece), Stride: int(width), Src: src.Slice(at, src.Len()-at), Dst: dst.Slice(at, dst.Len()-at),
		})
	}
	return moves
}

func TestOutputGathersEveryWidth(t *testing.T) {
	eachSeed(t, 60, func(t *testing.T, random *rand.Rand) {
		width := []int{1, 2, 3, 4, 8, 12, 16, 32}[random.IntN(8)]
		n := 1 + random.IntN(1<<random.IntN(13))
		limit := n + random.IntN(1<<random.IntN(22))/width
		src, rows := randomBytes(random, limit*width), randomRows(random, n, limit)
		at := random.IntN(9) + random.IntN(2)*streamedBytes/width
		dst := (&dirtyHeap{t: t}).buffer((at + n) * width)
		want := slices.Clone(dst.Bytes()[:at*width])
		for _, row := range rows {
			want = append(want, src[int(row)*width:][:width]...)
		}
		moves := viewMoves(valueMoves(guarded(t, src), dst, int64(width)))
		output(moves, new(spool), at, memory.View[uint32](guarded(t, rows)))
		if !bytes.Equal(dst.Bytes(), want) {
			t.Errorf("%d of %d rows of %d bytes came out wrong at row %d", n, limit, width, at)
		}
	})
}

// randomStrings has lengths around those at which the copy changes its way, and now and then a very long one.
func randomStrings(random *rand.Rand, n int) []string {
	longest := []int{1, 9, 20, 70, 200}[random.IntN(5)]
	text := string(randomBytes(random, 2*longString))
	all := make([]string, n)
	for i := range all {
		length := random.IntN(longest)
		if random.IntN(4*n) < 3 {
			length = []int{len(spool{}) - textSlack, longString}[random.IntN(2)] + random.IntN(5) - 2
		}
		all[i] = text[random.IntN(1000):][:length]
	}
	return all
}

func TestStringsAreGatheredAndMoved(t *testing.T) {
	eachSeed(t, 30, func(t *testing.T, random *rand.Rand) {
		n := 1 + random.IntN([]int{10, 3000, 3 * textRows}[random.IntN(3)])
		all := randomStrings(random, n+random.IntN(n))
		src, rows, heap := stringKey(t, all), randomRows(random, n, len(all)), &dirtyHeap{t: t}
		var want strings.Builder
		wantOffsets, starts, lengths := []int64{0}, []int64{}, []uint32{}
		for _, row := range rows {
			want.WriteString(all[row])
			wantOffsets = append(wantOffsets, int64(want.Len()))
			starts = append(starts, memory.View[int64](src.Offsets)[row])
			lengths = append(lengths, uint32(len(all[row])))
		}
		check := func(call string, text, offsets memory.Buffer, err error) {
			got := memory.View[int64](offsets)
			if err != nil || string(text.Bytes()) != want.String() || !slices.Equal(got, wantOffsets) {
				t.Errorf("%s of %d of %d strings came out wrong (error %v)", call, n, len(all), err)
			}
		}
		b, offsets := New(1+random.IntN(4)), heap.buffer(8*n+8)
		text, err := b.GatherStrings(backend.StringGather{
			Rows: guarded(t, rows), Offsets: offsets, SrcOffsets: src.Offsets, Src: src.Values,
		}, heap)
		check("GatherStrings", text, offsets, err)

		move := backend.StringMove{
			Starts: guarded(t, starts), Src: src.Values, Offsets: heap.buffer(8*n + 8), Dst: heap.buffer(want.Len()),
		}
		for range random.IntN(2) * random.IntN(300) {
			move.Runs = append(move.Runs, 0, random.Int64N(int64(n)), int64(n))
		}
		slices.Sort(move.Runs)
		if _, err = b.Scan(move.Offsets, guarded(t, lengths)); err == nil {
			err = b.MoveStrings(move)
		}
		check("Scan and MoveStrings", move.Dst, move.Offsets, err)
	})
}

func TestFlagsAreSelectedAndPacked(t *testing.T) {
	eachSeed(t, 20, func(t *testing.T, random *rand.Rand) {
		flags, want := make([]byte, 1+random.IntN(1<<random.IntN(18))), byte(random.IntN(2))
		var wantRows []uint32
		wantBits, share := make([]byte, (len(flags)+63)/64*8), random.Float64()
		for row := range flags {
			if flags[row] = byte(one(random.Float64() < share)); flags[row] == want {
				wantRows = append(wantRows, uint32(row))
			}
			wantBits[row/8] |= flags[row] << (row % 8)
		}
		b, heap := New(1+random.IntN(4)), &dirtyHeap{t: t}
		rows, bitmap := heap.buffer(4*len(wantRows)), heap.buffer(len(wantBits))
		n, err := b.Select(guarded(t, flags), want, []backend.ColumnMove{rowNumbers(rows)})
		if err != nil || int(n) != len(wantRows) || !slices.Equal(memory.View[uint32](rows), wantRows) {
			t.Errorf("Select gave %d rows and error %v, want %d, or other rows", n, err, len(wantRows))
		}
		if err := b.Pack(bitmap, guarded(t, flags)); err != nil || !bytes.Equal(bitmap.Bytes(), wantBits) {
			t.Errorf("Pack of %d flags came out wrong (error %v)", len(flags), err)
		}
	})
}

func TestWordsAreThoseOfSingleRows(t *testing.T) {
	eachSeed(t, 60, func(t *testing.T, random *rand.Rand) {
		rows := 1 + random.IntN(3*batchRows)
		keys := backend.Keys{Rows: int64(rows)}
		for range 1 + random.IntN(2) {
			k := stringKey(t, randomStrings(random, rows))
			if width := 1 << random.IntN(6); width <= 8 {
				k = backend.Key{
					Coding: backend.Coding{Class: backend.Class(random.IntN(2)), Width: width},
					Values: guarded(t, randomBytes(random, rows*width)),
				}
			}
			if random.IntN(3) == 0 {
				k.Validity = guarded(t, randomBytes(random, (rows+7)/8))
			}
			keys.Columns, keys.Narrow = append(keys.Columns, k), len(keys.Columns) == 0 && k.Width > 0
		}
		out := (&dirtyHeap{t: t}).buffer(8 * rows)
		if err := New(1).Words(keys, backend.Words{Values: out}); err != nil {
			t.Fatal(err)
		}
		columns := viewKeys(keys)
		for row, got := range memory.View[uint64](out) {
			if want := wordOf(columns, keys.Narrow, row); got != want {
				t.Fatalf("row %d of %d: got %#x, want %#x", row, rows, got, want)
			}
		}
	})
}
