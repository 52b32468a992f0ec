package dataset

import "strings"

// codes returns a column that holds one of a few short strings at random.
func codes(name string, seeds *seeds, choices ...string) column {
	pick := seeds.uniform(0, int64(len(choices))-1)
	return texts(name, func(dst []byte, row int64) []byte { return append(dst, choices[pick(row)]...) })
}

// prose is a long run of random words, from which comments are cut.
type prose []byte

var words = strings.Fields(`a after again arrived at back before box broken by call carrier changed checked
	customer damaged delayed delivery dock door early for fragile from front gate heavy held invoice keep label
	late leave missing morning neighbour no not office on only packed paid pallet parcel please receipt refund
	repeat returned sample sealed signed small the to today tracking twice upright urgent warehouse weekend with`)

// newProse makes 256 KiB, so that with their lengths there are millions of different comments.
func newProse(seeds *seeds) (p prose) {
	pick := seeds.uniform(0, int64(len(words))-1)
	for i := int64(0); len(p) < 256<<10; i++ {
		p = append(append(p, words[pick(i)]...), ' ')
	}
	return p
}

// comments returns a column of pieces of the prose, from shortest to longest bytes.
func (p prose) comments(name string, seeds *seeds, shortest, longest int64) column {
	start, length := seeds.uniform(0, int64(len(p))-longest), seeds.uniform(shortest, longest)
	return texts(name, func(dst []byte, row int64) []byte { return append(dst, p[start(row):][:length(row)]...) })
}
