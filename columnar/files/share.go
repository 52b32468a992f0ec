package files

import (
	"math"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/csvfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
	"github.com/shufflebench/shufflebench/internal/sealed"
)

// sharer lets this module's workers call [Source.share], which is no part of the API.
type sharer = sealed.Box[func(rank, workers, threads int) *share]

// A share is one worker's rows, measured but not yet read.
//
// The measure says where each piece's strings belong in the whole column. So threads can
// decode pieces in any order, and each value is written to fresh memory once. By way of
// records it would be written twice, and the share would be held twice.
type share struct {
	source  *Source
	threads int
	pieces  []measuredPiece
}

type measuredPiece struct {
	piece
	text []int64 // for each of the table's columns, the length of its strings
	// estimated says that text is not exact, as of a text file or a damaged one.
	estimated bool
}

func (s *Source) share(rank, workers, threads int) *share {
	var strings []int
	for i, c := range s.columns {
		if width, _ := vector.WidthOf(c.field.Type); width == vector.Variable {
			strings = append(strings, i)
		}
	}
	pieces := s.pieces(rank, workers)
	h := &share{source: s, threads: threads, pieces: make([]measuredPiece, len(pieces))}
	positions := make([][]int, len(s.parts))
	for part := range positions {
		for _, i := range strings {
			positions[part] = append(positions[part], s.columns[i].positions[part])
		}
	}
	_ = inParallel(threads, len(pieces), func(i int) error {
		at, p := &h.pieces[i], s.parts[pieces[i].part]
		at.piece, at.text = pieces[i], make([]int64, len(s.columns))
		if strings == nil {
			return nil
		}
		lengths, err := p.textBytes(at.piece, positions[at.part])
		_, isText := p.file.(*csvfile.File)
		at.estimated = isText || err != nil // reading reports a damaged file
		for k, column := range strings {
			if c := s.columns[column]; c.texts != nil || c.stated[at.part].ID() != arrow.NULL {
				at.text[column] = lengths[k]
			}
		}
		return nil
	})
	return h
}

// Bytes is [Source.ShareBytes].
func (h *share) Bytes() int64 {
	const offsetBytes = 8
	var rowBytes, total float64
	for _, c := range h.source.columns {
		switch width, _ := vector.WidthOf(c.field.Type); {
		case vector.ValueType(c.field.Type).ID() == arrow.BOOL:
			rowBytes += 1.0 / 8
		case width == vector.Variable:
			rowBytes += offsetBytes
		default:
			rowBytes += float64(width)
		}
	}
	for _, at := range h.pieces {
		total += rowBytes * float64(at.to-at.from)
		for _, length := range at.text {
			total += float64(length)
		}
	}
	return int64(min(math.Ceil(total), math.MaxInt64/2))
}
