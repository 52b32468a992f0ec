package host

import (
	"bytes"
	"encoding/binary"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// equal compares two rows' keys. A null that gets here equals a null.
func equal(a []key, i int, b []key, j int) bool {
	for c := range a {
		x, y := &a[c], &b[c]
		switch xNull, yNull := x.null(i), y.null(j); {
		case xNull || yNull:
			if xNull != yNull {
				return false
			}
		case x.Class == backend.Bytes:
			if !bytes.Equal(x.text(i), y.text(j)) {
				return false
			}
		case x.number(i) != y.number(j):
			return false
		}
	}
	return true
}

// differing takes a batch of pairs of rows with equal words, and lists the indexes of those whose keys differ.
func (w *worker) differing(a []key, aRows []uint32, b []key, bRows []uint32) []uint32 {
	doubts := w.search.rest[:0]
	if len(a) == 1 && a[0].Class == backend.Bytes && a[0].Width+b[0].Width == 0 {
		doubts = doubtStrings(doubts, &w.spool, &a[0], aRows, &b[0], bRows)
	} else {
		for i := range aRows {
			doubts = append(doubts, uint32(i))
		}
	}
	list := doubts[:0]
	for _, i := range doubts {
		if !equal(a, int(aRows[i]), b, int(bRows[i])) {
			list = append(list, i)
		}
	}
	return list
}

// doubtStrings takes pairs of strings with equal words, and adds to list the indexes of those
// that it cannot quickly tell to be equal.
//
// A string's word is Mix, which is one to one, of its last few bytes and all that came before.
// So two that agree in length and in their whole 8-byte pieces agree in the rest too, and
// those below 8 bytes need not be read.
func doubtStrings(list []uint32, room *spool, a *key, aRows []uint32, b *key, bRows []uint32) []uint32 {
	strings, nulls := as[extent](room[:]), len(a.validity)+len(b.validity) > 0
	for from, step := 0, len(strings)/2; from < len(aRows); from += step {
		n := min(step, len(aRows)-from)
		xs, ys := strings[:n], strings[step:][:n]
		locate(xs, a.offsets, aRows[from:][:n])
		locate(ys, b.offsets, bRows[from:][:n])
		if !nulls && shortAndAlike(xs, ys) {
			continue
		}
		for i, x := range xs {
			null := nulls && (a.null(int(aRows[from+i])) || b.null(int(bRows[from+i])))
			same := !null && x.length() == ys[i].length() && x.length() < longString
			for at := int64(0); same && at+8 <= x.length(); at += 8 {
				same = binary.LittleEndian.Uint64(a.values[x.start()+at:]) ==
					binary.LittleEndian.Uint64(b.values[ys[i].start()+at:])
			}
			if !same {
				list = append(list, uint32(from+i))
			}
		}
	}
	return list
}

// shortAndAlike reports whether all the pairs have one length, below 8.
//
//go:noinline
func shortAndAlike(xs, ys []extent) bool {
	var differences, lengths extent
	for i, y := range ys[:len(xs)] {
		differences, lengths = differences|(xs[i]^y), lengths|y
	}
	return differences.length() == 0 && lengths.length() < 8
}
