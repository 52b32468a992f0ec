package host

import "github.com/shufflebench/shufflebench/columnar/internal/backend"

// CanAlign implements [backend.Aligner].
func (t *hashTable) CanAlign() bool { return t.starts == nil }

// Align implements [backend.Aligner].
func (t *hashTable) Align(job backend.Match) error {
	p, none := t.newProbing(&job), uint32(job.Build.Rows+1)
	p.eachBatch(func(w *worker, from int, keys, rows []uint32) {
		n := min(searchRows, int(job.Probe.Rows)-from)
		// A row with no partner takes the values of build row 0, and the number of none.
		own, partners, numbers := w.search.places[:n], w.search.found[:n], w.search.rest[:n]
		for i := range own {
			own[i], partners[i], numbers[i] = uint32(from+i), 0, none
		}
		for i, row := range rows {
			partners[int(row)-from], numbers[int(row)-from] = keys[i], keys[i]
		}
		output(p.probe.moves, &w.spool, from, own)
		for i := range p.build.moves {
			switch move := p.build.moves[i : i+1]; move[0].form {
			case backend.RowNumber:
				output(move, &w.spool, from, numbers)
			case backend.BitValue:
				bits := move[0].dst[0][from:][:n]
				move[0].gather(bits, partners)
				for i, matched := range p.probe.matched[from:][:n] {
					bits[i] &= matched
				}
			default:
				output(move, &w.spool, from, partners)
			}
		}
	})
	return nil
}
