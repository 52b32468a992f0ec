package host

import "github.com/shufflebench/shufflebench/columnar/internal/backend"

// A move is a column's backend.ColumnMoves as slices. Its values lie one after another.
type move struct {
	form  backend.Form
	width int
	src   []byte
	dst   [2][]byte // Dst and Beyond
}

// viewMoves joins the pieces of a wide value, which follow each other, into one move.
func viewMoves(moves []backend.ColumnMove) []move {
	views := make([]move, 0, len(moves))
	for i := 0; i < len(moves); i += moves[i].Stride / moves[i].Width {
		m := &moves[i]
		views = append(views, move{
			form: m.Form, width: m.Stride, src: m.Src.Bytes(), dst: [2][]byte{m.Dst.Bytes(), m.Beyond.Bytes()},
		})
	}
	return views
}

// gather writes the value of each of rows to dst.
func (m *move) gather(dst []byte, rows []uint32) {
	switch m.form {
	case backend.Value:
		gatherValues(dst, m.src, m.width, rows)
	case backend.BitValue:
		gatherBits(dst[:len(rows)], m.src, rows)
	case backend.Length:
		lengths, offsets := as[uint32](dst)[:len(rows)], as[uint64](m.src)
		for i, row := range rows {
			lengths[i] = uint32(offsets[row+1] - offsets[row])
		}
	case backend.RowNumber:
		copy(as[uint32](dst), rows)
	}
}

func gatherBits(dst, bitmap []byte, rows []uint32) {
	if len(bitmap) == 0 {
		for i := range dst {
			dst[i] = 1
		}
		return
	}
	for i, row := range rows[:len(dst)] {
		dst[i] = bit(bitmap, int(row))
	}
}

// block gives the bytes that the move reads for some consecutive rows, unless they are bits.
func (m *move) block(from, rows int) []byte {
	switch m.form {
	case backend.Length:
		return m.src[8*from:][:8*rows]
	case backend.Value:
		return m.src[from*m.width:][:rows*m.width]
	}
	return nil
}

// output writes rows to the moves' destinations from row at on, a column at a time.
func output(moves []move, room *spool, at int, rows []uint32) {
	run := consecutive(rows)
	for i := range moves {
		switch m, dst := &moves[i], moves[i].dst[0]; {
		case run && m.form == backend.Value:
			store(dst, at*m.width, m.block(int(rows[0]), len(rows)))
		case streams(dst, len(rows)*m.width) && m.width <= len(room):
			for done, step := 0, len(room)/m.width; done < len(rows); done += step {
				some := rows[done:min(done+step, len(rows))]
				m.gather(room[:], some)
				store(dst, (at+done)*m.width, room[:len(some)*m.width])
			}
		default:
			m.gather(dst[at*m.width:], rows)
		}
	}
}
