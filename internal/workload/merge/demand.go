package merge

import (
	"cmp"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/joinkind"
	"github.com/shufflebench/shufflebench/shuffle"
)

// demand is the size of a job.
type demand struct {
	// Demand is that of the fullest rank, and the same on all.
	shuffle.Demand
	// own holds this rank's inputs, which from files may be far smaller than another's.
	own [2]extent
	// allOutputRows and allOutputText count the whole job's; they are zero when there is no join.
	allOutputRows, allOutputText int64
	// loading is the host memory that each rank takes beside its pools, until its inputs are in them.
	loading int64
}

type extent struct{ Rows, Bytes int64 }

// generatedDemand returns the size of the job on the tables of g.
func (w *Worker) generatedDemand(g generate.Spec) demand {
	e := g.Estimate(w.spec.Join.Kind, w.spec.Join.NullsEqual)
	var loads [2]shuffle.Load
	var totals [2]extent
	for side, rows := range w.spec.chunkSizes(g) {
		table := g
		table.Rows = rows
		loads[side] = shuffle.Load{
			Schema: g.Schema(), Rows: rows, Bytes: table.Bytes(), ReceivedRows: [2]int64{e.RankLeft, e.RankRight}[side],
		}
		totals[side] = extent{Rows: rows * int64(g.Workers), Bytes: table.Bytes() * int64(g.Workers)}
	}
	d := w.evenDemand(g.Workers, loads, totals)
	if d.Options.Broadcast == shuffle.Left {
		// The output stays with the right rows, whose matches are dealt out in turn, however few keys they have.
		shape, _ := datagen.ParseShape(string(g.Keys))
		e.RankRows = min(e.RankRows, harness.AddBytes(likelyShare(e.Rows, g.Workers), shape.Copies))
	}
	d.setOutput(e.Rows, e.RankRows)
	return d
}

// chunkSizes returns each worker's rows of the one or two tables of g that the job uses.
func (s *Spec) chunkSizes(g generate.Spec) []int64 {
	if s.OneTable() {
		return []int64{g.Rows}
	}
	return []int64{g.Rows, *cmp.Or(g.RightRows, &g.Rows)}
}

// evenDemand is newDemand for a job in which every rank's input is like the fullest one's.
func (w *Worker) evenDemand(workers int, loads [2]shuffle.Load, totals [2]extent) demand {
	d := w.newDemand(workers, loads, totals)
	for side, load := range loads {
		d.own[side] = extent{Rows: load.Rows, Bytes: load.Bytes}
	}
	return d
}

// filesDemand returns the size of the job of which tables are this rank's share,
// all but its output. It is collective.
func (w *Worker) filesDemand(tables []*columnar.Table) (demand, error) {
	var own [2]extent
	for side, table := range tables {
		own[side] = extent{Rows: table.Rows, Bytes: table.Bytes()}
	}
	all, err := collective.AllGather(w.Group, own)
	if err != nil {
		return demand{}, err
	}
	var loads [2]shuffle.Load
	var totals [2]extent
	for side := range tables {
		load, total := &loads[side], &totals[side]
		for _, rank := range all {
			load.Rows, load.Bytes = max(load.Rows, rank[side].Rows), max(load.Bytes, rank[side].Bytes)
			total.Rows, total.Bytes = total.Rows+rank[side].Rows, total.Bytes+rank[side].Bytes
		}
		load.Schema, load.ReceivedRows = tables[side].Schema(), likelyShare(total.Rows, len(all))
		load.ReceivedBytes = int64(float64(total.Bytes) * float64(load.ReceivedRows) / float64(max(total.Rows, 1)))
	}
	d := w.newDemand(len(all), loads, totals)
	d.own = own
	return d, nil
}

// likelyShare guesses the fullest rank's part of rows whose skew is unknown. Where
// it guesses low, the pool grows in the first warm-up.
func likelyShare(rows int64, workers int) int64 {
	even := rows / int64(workers)
	return min(rows, harness.AddBytes(even, even/16, 4096))
}

// newDemand takes the loads of a shuffle, and changes them if the job broadcasts.
func (w *Worker) newDemand(workers int, loads [2]shuffle.Load, totals [2]extent) demand {
	s := &w.spec
	o := shuffle.Options{
		Join: s.Join, ShuffleOnly: s.ShuffleOnly, InPlace: true,
		Batches: s.Batches, BloomFilter: s.BloomFilter, Compress: s.Compress,
	}
	if s.Broadcast {
		copied, staying := right, left
		o.Broadcast = shuffle.Right
		keeps := joinkind.Of(s.Join.Kind)
		if !keeps.MayBroadcast(right) || keeps.MayBroadcast(left) && totals[right].Bytes >= totals[left].Bytes {
			copied, staying, o.Broadcast = left, right, shuffle.Left
		}
		loads[copied].ReceivedRows, loads[copied].ReceivedBytes = totals[copied].Rows, totals[copied].Bytes
		loads[staying].ReceivedRows, loads[staying].ReceivedBytes = loads[staying].Rows, loads[staying].Bytes
	}
	return demand{Demand: shuffle.Demand{
		Left: loads[left], Right: loads[right], Ranks: workers, Options: o, OnGPU: w.Device != nil,
	}}
}

// setOutput sets the rows of output of the whole job, and of its fullest rank.
func (d *demand) setOutput(all, fullest int64) {
	if !d.Options.ShuffleOnly {
		d.allOutputRows, d.OutputRows = all, fullest
	}
}

// setOutputText sets the length of the whole output's strings.
func (d *demand) setOutputText(bytes int64) {
	d.allOutputText, d.OutputTextBytes = bytes, max(likelyShare(bytes, d.Ranks), 1)
}

// outputBytes returns the size of the whole output, less its nulls and any text that was not counted.
func (d demand) outputBytes() int64 {
	if d.Options.ShuffleOnly {
		return 0
	}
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
	return harness.AddBytes(harness.MultiplyBytes(d.allOutputRows, row), d.allOutputText)
}

// layout is how each rank holds a job.
type layout struct {
	// Need is the fullest rank's. own is this rank's pool where that is less, or else zero.
	harness.Need
	own int64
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
	} else {
		d.Left.Rows, d.Left.Bytes = d.own[left].Rows, d.own[left].Bytes
		d.Right.Rows, d.Right.Bytes = d.own[right].Rows, d.own[right].Bytes
		l.own = min(d.Need(), l.Pool)
	}
	l.Host = harness.AddBytes(l.Host, d.loading)
	return l, err
}
