package gpu

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// sideParams is one side's columns, in the forms that the kernels take fastest.
// It mirrors SIDE_PARAMETERS in sides.cuh. Each uint64 is a device
// address, or 0 for none.
type sideParams struct {
	words      uint64
	wordsOut   uint64 // where the key goes, if it is its own word and is output
	matched    uint64
	origins    uint64
	keys       uint64
	others     uint64 // the moves after the first
	otherCount int
	first      move // read along with the words; all zero if there is none
}

// describeSide gives a side's parameters, and its moves, which are left to upload.
func describeSide(side *backend.Side) (sideParams, []move) {
	p := sideParams{
		words: address(side.Values), matched: address(side.Matched), origins: address(side.Origins),
		otherCount: len(side.Moves),
	}
	return p, describeMoves(side.Moves)
}

// arrange is describeSide with up to two moves taken into the parameters.
func arrange(side *backend.Side, exact bool) (p sideParams, others []move) {
	p, others = describeSide(side)
	if i := indexOfWords(others, side.Words); i >= 0 && exact {
		p.wordsOut = others[i].dst
		others = slices.Delete(others, i, i+1)
	}
	if len(others) > 0 {
		p.first, others = others[0], others[1:]
	}
	p.otherCount = len(others)
	return p, others
}

func (p *sideParams) appendTo(args []uint64) []uint64 {
	return append(args,
		p.words, p.wordsOut, p.matched, p.origins, p.keys, p.others, uint64(p.otherCount),
		p.first.src, p.first.dst, uint64(p.first.stride), uint64(p.first.form), uint64(p.first.width))
}
