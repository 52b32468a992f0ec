package merge

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/joinkind"
	"github.com/shufflebench/shufflebench/internal/packed"
	"github.com/shufflebench/shufflebench/internal/verify"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// Work is the life of one worker. spec is a Spec as JSON.
func Work(g *group.Group, spec []byte, send func(message []byte) error) error {
	w, err := Open(g, spec, send)
	if err != nil {
		return err
	}
	return w.Run()
}

// Worker is one rank of a merge.
type Worker struct {
	*harness.Rank
	spec Spec

	options shuffle.Options
	pool    *memory.Pool      // what the engine works in
	spill   *memory.Pool      // pinned; nil unless the job spills
	inputs  []*columnar.Table // one or two
	checker *verify.Checker
	engine  *columnar.Engine

	shuffler *shuffle.Shuffler
	// result is the last iteration's, and receivedRows what it brought this rank.
	result       *shuffle.Result
	receivedRows int64
	transfers    []shuffle.Transfer // of the last iteration, for a trace
	// Of each timed iteration: this rank's time in the exchange, and that of each of its
	// links, in the order of a result's. linkNS is nil once it would pass the limit on samples.
	// exposedNS is the part of the first that batches did not hide, and nil without them.
	exchangeNS, exposedNS []int64
	linkNS                [][]int64
}

// The two sides, as indexes.
const (
	left  = joinkind.Left
	right = joinkind.Right
)

// Open is the first half of Work: it connects the worker to its device and peers.
func Open(g *group.Group, spec []byte, send func(message []byte) error) (*Worker, error) {
	w := &Worker{}
	if err := json.Unmarshal(spec, &w.spec); err != nil {
		return nil, fmt.Errorf("reading the job: %w", err)
	}
	gpu, err := w.spec.Placement.GPU(g)
	if err != nil {
		return nil, err
	}
	if most := packed.MaxBatches(g.Size()); w.spec.Batches > max(most, 1) {
		return nil, exit.Errorf(exit.BadInput, "--batches %d is too many for %d workers, "+
			"each of which needs a partition in every batch; give at most %d", w.spec.Batches, g.Size(), most)
	}
	setup := harness.Setup{Group: g, Send: send, Settings: w.spec.Settings, GPU: gpu, Threads: w.spec.Threads}
	if w.Rank, err = harness.Open(setup); err != nil {
		return nil, err
	}
	if gpu == nil && w.spec.DeviceLimit > 0 {
		w.Warnf("--device-memory-limit had no effect, because this run uses no GPU")
		w.spec.DeviceLimit = 0
	}
	if gpu != nil && w.spec.Threads > 0 {
		w.Warnf("--threads had no effect, because this run merges on a GPU")
		w.spec.Threads = 0
	}
	if g.Size() == 1 {
		w.dropWireFlags()
	}
	if w.spec.Batches > 1 {
		w.makeRoomToOverlap()
	}
	return w, nil
}

// makeRoomToOverlap gives the transport a thread beside the engine's, and warns if it has no CPU for that.
func (w *Worker) makeRoomToOverlap() {
	threads := w.Threads
	if w.Device != nil {
		threads = 1
	}
	// Otherwise the transport would wait for the Go scheduler to interrupt one of those.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), threads+1))
	if w.CPUs <= threads {
		w.Warnf("with --batches the transport and the engine share CPUs, so an exchange that counts as hidden may " +
			"slow the join instead; compare the whole time, or give each worker one CPU more than its --threads")
	}
}

// dropWireFlags turns off what only concerns rows that travel.
func (w *Worker) dropWireFlags() {
	s := &w.spec
	flags := []string{"batches", "bloom-filter", "compress"}
	for i, given := range []bool{s.Batches > 1, s.BloomFilter, s.Compress} {
		if given {
			w.Warnf("--%s had no effect, because one worker sends nothing", flags[i])
		}
	}
	s.Batches, s.BloomFilter, s.Compress = 1, false, false
}

// Run is the second half of Work: it does the job and closes the worker.
func (w *Worker) Run() error {
	err := w.run()
	if w.checker != nil {
		err = errors.Join(err, w.checker.Close())
	}
	if w.engine != nil {
		err = errors.Join(err, w.engine.Close())
	}
	return w.Close(err)
}

func (w *Worker) run() (err error) {
	switch {
	case w.spec.Files != nil:
		err = w.loadFiles()
	case w.spec.Dataset != nil:
		err = w.loadDataset()
	default:
		err = w.loadGenerated()
	}
	if err != nil || w.spec.DryRun {
		return err
	}
	if w.engine, err = columnar.NewEngine(w.pool, w.Threads); err != nil {
		return err
	}
	w.shuffler = shuffle.New(w.Group, w.Transport, w.engine)
	w.checker.Spare(w.inputs...)

	samples, err := w.Measure(w.loop())
	if err != nil {
		return err
	}
	if err := w.writeOutput(); err != nil {
		return err
	}
	run, err := w.describe(samples)
	if err != nil {
		return err
	}
	return w.Report(run, samples)
}
