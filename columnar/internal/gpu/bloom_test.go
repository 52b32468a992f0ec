package gpu

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// plainBits gives a key's word of a filter, and its bits there.
func plainBits(filter packed.Bloom, key uint64) (word, mask uint64) {
	hash := backend.Mix(key)
	for i := range filter.Hashes {
		mask |= 1 << ((hash>>(6*i)%64 + uint64(filter.Rotation)) % 64)
	}
	return hash >> 32 * uint64(filter.Bits.Len()/8) >> 32, mask
}

func (r rig) words(keys []uint64, valid []byte) backend.Words {
	return backend.Words{Rows: int64(len(keys)), Values: r.put(keys), Valid: r.putBytes(valid)}
}

// test gives the flags of keys, and checks that no other byte is written.
func (r rig) test(filter packed.Bloom, keys backend.Words) []byte {
	flags := r.arrange([][]byte{bytes.Repeat([]byte{7}, int(keys.Rows))}, func(int) int { return 1 })
	r.must(r.Test(filter, keys, flags.pieces[0]))
	if !r.guardsHold(flags) {
		r.Fatal("Test wrote outside its flags")
	}
	return r.getBytes(flags.pieces[0])
}

func TestFiltersHaveThePlainBits(t *testing.T) {
	onEveryBackend(t, func(r rig) {
		for seed, rows := range []int{0, 1, 31, 257, 2047, 2048, 2049, 5000, 50_001, 50_002} {
			random := rand.New(rand.NewPCG(uint64(seed), 5))
			want := make([]uint64, 1+random.IntN(rows/4+1))
			want[0] = 1 << 40 // left by an earlier call
			filter := packed.Bloom{Bits: r.put(want), Hashes: 1 + seed%packed.MaxHashes, Rotation: random.UintN(200)}
			keys, probes := randomKeys(uint64(seed), rows), randomKeys(uint64(seed+100), rows)
			var valid []byte
			if seed%2 == 1 {
				valid = newSample(1, (rows+7)/8, func(int) int64 { return random.Int64() | random.Int64() }).values
			}
			live := func(row int) bool { return valid == nil || valid[row/8]>>(row%8)&1 == 1 }
			for row := range keys {
				if row%3 == 0 {
					keys[row] = 0 // a hot key, whose hash is 0
				}
				if word, mask := plainBits(filter, keys[row]); live(row) {
					want[word] |= mask
				}
			}
			r.must(r.Insert(filter, r.words(keys, valid)))
			if r.must(r.Sync()); !slices.Equal(r.get(filter.Bits), want) {
				r.Fatalf("seed %d: the filter's bits are not the plain ones", seed)
			}
			for row, flag := range r.test(filter, r.words(probes, valid)) {
				word, mask := plainBits(filter, probes[row])
				if passes := live(row) && want[word]&mask == mask; flag > 1 || flag == 1 != passes {
					r.Fatalf("seed %d: row %d has flag %d, want %v", seed, row, flag, passes)
				}
			}
		}
	})
}

func TestFiltersPassAllTheirKeysAndFewOthers(t *testing.T) {
	const n = 20_000
	keys := make([]uint64, 2*n)
	for i := range keys {
		keys[i] = uint64(i)
	}
	onEveryBackend(t, func(r rig) {
		var words [2][]uint64
		var flags [2][]byte
		for i, rotation := range []uint{0, 17} {
			filter := packed.Bloom{Bits: r.put(make([]uint64, n/4)), Hashes: 5, Rotation: rotation}
			r.must(r.Insert(filter, r.words(keys[:n], nil)))
			flags[i] = r.test(filter, r.words(keys, nil))
			words[i] = r.get(filter.Bits)
		}
		// At 16 bits a key, about 0.45% of the others pass.
		own, others := bytes.Count(flags[0][:n], []byte{1}), bytes.Count(flags[0][n:], []byte{1})
		if own != n || others > n*7/1000 {
			r.Errorf("%d of its %d keys pass, and %d of as many others", own, n, others)
		}
		if slices.Equal(words[0], words[1]) || !bytes.Equal(flags[0], flags[1]) {
			r.Error("a rotation must change the bits, and no answer")
		}
	})
}

func TestOrMergesAnyNumberOfArrays(t *testing.T) {
	onEveryBackend(t, func(r rig) {
		for _, c := range []struct{ words, arrays int }{{0, 0}, {5, 0}, {1, 1}, {257, 7}, {40_001, 2}} {
			want, src := randomKeys(6, c.words), randomKeys(7, c.words*c.arrays)
			dst := r.arrangeWords([][]byte{array(nil, want).bytes})
			for i, word := range src {
				want[i%c.words] |= word
			}
			r.must(r.Or(dst.pieces[0], r.put(src)))
			if !r.guardsHold(dst) || !slices.Equal(r.get(dst.pieces[0]), want) {
				r.Errorf("%+v: wrong words", c)
			}
		}
	})
}
