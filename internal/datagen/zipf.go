package datagen

import "math"

// A Band is a run of keys, in order of popularity, that share a run of draws
// evenly.
//
// The draws of a Zipf shape are stratified: draw t of M takes the key at
// quantile t/M. Frequencies then follow the law as closely as whole numbers
// can, whatever the seed, and the draws of one key are consecutive, which lets
// a check group them without a table. The quantile function is a table of
// bands, so that the host and the GPU need only integers to agree.
type Band struct {
	FirstDraw, Draws uint64
	FirstKey, Keys   uint64
	step             uint64 // 2^64 / Draws
}

// bandGrowth sets the table's resolution. A band that starts at the kth key
// holds k/bandGrowth keys, or one.
const bandGrowth = 64

// zipfBands returns the bands that hold any of the draws.
func zipfBands(keys, draws uint64, exponent float64) []Band {
	var all []Band
	var below []float64 // the weight of each band and those before it
	total := 0.0
	for first := uint64(0); first < keys; {
		width := min(max(first/bandGrowth, 1), keys-first)
		middle := float64(2*first+width+1) / 2
		// The conversion keeps the sum from fusing with the product on some processors.
		total += float64(float64(width) * math.Pow(middle, -exponent))
		all, below = append(all, Band{FirstKey: first, Keys: width}), append(below, total)
		first += width
	}
	var bands []Band
	start := uint64(0)
	for i, band := range all {
		if end := uint64(math.Round(below[i] / total * float64(draws))); end > start {
			band.FirstDraw, band.Draws, band.step = start, end-start, math.MaxUint64/(end-start)
			bands, start = append(bands, band), end
		}
	}
	return bands
}

// popularity returns the place, from 0, of the key that a draw takes. It never
// falls as draw rises.
func popularity(bands []Band, draw uint64) uint64 {
	at := 0
	for n := len(bands); n > 1; n -= n / 2 {
		// Arithmetic, since a branch here is mispredicted every other time.
		at += n / 2 &^ int(int64(draw-bands[at+n/2].FirstDraw)>>63)
	}
	band := &bands[at]
	return band.FirstKey + Scale((draw-band.FirstDraw)*band.step+band.step/2, band.Keys)
}
