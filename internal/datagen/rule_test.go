package datagen

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"testing"
)

func TestPermutationIsOneToOne(t *testing.T) {
	for _, size := range []int64{1, 2, 3, 4, 5, 63, 64, 65, 1000, 4097} {
		for seed := range uint64(5) {
			p := NewPermutation(size)
			for x := range uint64(size) {
				y := p.Forward(x, scramble(seed))
				if back := p.Backward(y, scramble(seed)); y >= uint64(size) || back != x {
					t.Fatalf("size %d, seed %d: %d goes to %d and back to %d", size, seed, x, y, back)
				}
			}
		}
	}
}

// Keys that kept some order would favour a join's caches.
func TestPermutationScattersNeighbours(t *testing.T) {
	const size, cells, samples = 100_000_000, 32, 1 << 18
	p := NewPermutation(size)
	for name, cell := range map[string]func(uint64) uint64{
		"high": func(y uint64) uint64 { return y * cells / size },
		"low":  func(y uint64) uint64 { return y % cells },
	} {
		var counts [cells * cells]float64
		for x := range uint64(samples) {
			counts[cell(p.Forward(2*x, 1))*cells+cell(p.Forward(2*x+1, 1))]++
		}
		chiSquare, mean := 0.0, float64(samples)/cells/cells
		for _, count := range counts {
			chiSquare += (count - mean) * (count - mean) / mean
		}
		if limit := cells*cells + 5*math.Sqrt(2*cells*cells); chiSquare > limit {
			t.Errorf("%s digits of neighbours: chi-square %.0f, above %.0f", name, chiSquare, limit)
		}
	}
}

func TestSpellGivesHexadecimalDigits(t *testing.T) {
	for key := range uint64(100) {
		first, second := Spell(key)
		got := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, first), second)
		slices.Reverse(got)
		if want := fmt.Sprintf("%016x", Scatter(key)); string(got) != want {
			t.Fatalf("key %d: reversed %q, want %q", key, got, want)
		}
	}
}

func TestPopularityNeverFalls(t *testing.T) {
	const keys, draws = 50_000, 20_000
	for _, exponent := range []float64{0, 0.5, 1, 2, 5000} {
		bands, last := zipfBands(keys, draws, exponent), uint64(0)
		for draw := range uint64(draws) {
			place := popularity(bands, draw)
			if place < last || place >= keys {
				t.Fatalf("exponent %v: draw %d takes place %d after %d", exponent, draw, place, last)
			}
			last = place
		}
	}
}
