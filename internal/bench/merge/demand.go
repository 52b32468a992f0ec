package merge

import (
	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/internal/bench"
	"github.com/shufflebench/shufflebench/shuffle"
)

// demand is the size of a job. It is the same on every rank.
type demand struct {
	shuffle.Demand
	// allOutputRows counts the whole job's; it is zero when there is no join.
	allOutputRows int64
}

// mostPlannedRows is more output than any memory holds, and few enough that
// counting its bytes cannot overflow.
const mostPlannedRows = 1 << 42

// groupingBytes is the host memory that the checker takes for each row when it
// groups rows by key: those of files, and those that are only shuffled.
const groupingBytes = 24

// generatedDemand returns the size of the job on the tables of g.
func (s *Spec) generatedDemand(g generate.Spec) demand {
	e, workers := g.Estimate(s.Join.Kind, s.Join.NullsEqual), int64(g.Workers)
	load := shuffle.Load{Schema: g.Schema(), Rows: g.Rows, Bytes: g.Bytes()}
	loads := [2]shuffle.Load{load, load}
	loads[left].ReceivedRows, loads[right].ReceivedRows = e.RankLeft, e.RankRight
	d := s.newDemand(g.Workers, loads, [2]int64{g.Rows * workers, g.Rows * workers}, false)
	d.setOutput(e.Rows, e.RankRows)
	return d
}

// filesDemand returns the size of the job of which tables are this rank's share,
// all but its output. It is collective.
func (w *Worker) filesDemand(tables [2]*columnar.Table) (demand, error) {
	type extent struct{ Rows, Bytes int64 }
	all, err := bench.Gather(w.Group, [2]extent{
		{tables[left].Rows, tables[left].Bytes()},
		{tables[right].Rows, tables[right].Bytes()},
	})
	if err != nil {
		return demand{}, err
	}
	var loads [2]shuffle.Load
	var rows, bytes [2]int64
	for side := range loads {
		load := &loads[side]
		for _, rank := range all {
			load.Rows, load.Bytes = max(load.Rows, rank[side].Rows), max(load.Bytes, rank[side].Bytes)
			rows[side], bytes[side] = rows[side]+rank[side].Rows, bytes[side]+rank[side].Bytes
		}
		load.Schema, load.ReceivedRows = tables[side].Schema(), likelyShare(rows[side], len(all))
	}
	return w.spec.newDemand(len(all), loads, rows, bytes[right] < bytes[left]), nil
}

// likelyShare guesses the fullest rank's part of rows whose skew is unknown. Where
// it guesses low, the pool grows in the first warm-up.
func likelyShare(rows int64, workers int) int64 {
	even := rows / int64(workers)
	return min(rows, bench.AddBytes(even, even/16, 4096))
}

// newDemand takes the loads of a shuffle, and changes them if the job broadcasts.
func (s *Spec) newDemand(workers int, loads [2]shuffle.Load, allRows [2]int64, rightIsSmaller bool) demand {
	o := shuffle.Options{Join: s.Join, ShuffleOnly: s.ShuffleOnly}
	if s.Broadcast {
		copied, staying := right, left
		o.Broadcast = shuffle.Right
		if s.Join.Kind == columnar.Right || s.Join.Kind == columnar.Inner && !rightIsSmaller {
			copied, staying, o.Broadcast = left, right, shuffle.Left
		}
		loads[copied].ReceivedRows, loads[staying].ReceivedRows = allRows[copied], loads[staying].Rows
	}
	return demand{Demand: shuffle.Demand{Left: loads[left], Right: loads[right], Ranks: workers, Options: o}}
}

// setOutput sets the rows of output of the whole job, and of its fullest rank.
func (d *demand) setOutput(all, fullest int64) {
	if !d.Options.ShuffleOnly {
		d.allOutputRows, d.OutputRows = all, min(fullest, mostPlannedRows)
	}
}

// outputBytes returns the size of the whole output, less any text and nulls.
func (d demand) outputBytes() int64 {
	schema, err := d.Options.Join.Schema(d.Left.Schema, d.Right.Schema)
	if err != nil {
		return 0
	}
	var row int64
	for _, field := range schema.Fields() {
		if width, _ := columnar.Width(field.Type); width == columnar.Variable {
			row += 8
		} else {
			row += int64(max(width, 0))
		}
	}
	return bench.MultiplyBytes(d.allOutputRows, row)
}

// layout is how each rank holds a job.
type layout struct {
	bench.Need
	// rounds is zero unless the job spills, into a pool of pinned bytes.
	rounds int
	pinned int64
}

// layout returns the job's layout with each pool held to limit; zero is no limit.
func (d demand) layout(limit int64) (l layout, err error) {
	l.Pool = d.Need()
	if limit > 0 && l.Pool > limit {
		l.rounds, l.pinned, err = d.Rounds(limit)
		l.Pool, l.Host = limit, l.pinned
	}
	if d.Options.ShuffleOnly && d.Options.Broadcast == shuffle.None {
		l.Host += (d.Left.ReceivedRows + d.Right.ReceivedRows) * groupingBytes
	}
	return l, err
}
