package verify

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAssemblyAgreesWithGo(t *testing.T) {
	if !vectors {
		t.Skip("this processor has no AVX2")
	}
	defer func() { vectors = true }()
	random := rand.New(rand.NewPCG(4, 4))
	for _, n := range []int{0, 1, 7, 8, 9, 31, blockRows} {
		// The states and the words, each with one more that must not be touched.
		start := make([]uint64, 2*(n+1))
		for i := range start {
			start[i] = random.Uint64()
		}
		for _, seed := range []uint64{noSeed, seeds[leftSide]} {
			for _, poison := range []byte{0, poison(n)} {
				run := func(assembly bool) []uint64 {
					vectors = assembly
					data := slices.Clone(start)
					mixWords(data[:n], data[n+1:], seed, poison)
					return append(data, sumOdd(data[:n]))
				}
				if got, want := run(true), run(false); !slices.Equal(got, want) {
					t.Errorf("%d rows, seed %x, poison %x: got %x, want %x", n, seed, poison, got, want)
				}
			}
		}
	}
}
