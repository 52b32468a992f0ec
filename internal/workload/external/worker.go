package external

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/joinkind"
	"github.com/shufflebench/shufflebench/internal/proctree"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/internal/verify"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// A worker is the one rank of a job.
type worker struct {
	*harness.Rank
	spec Spec
	// gpus are those that the engine may use; none on the CPU.
	gpus []cuda.Info
	tree *proctree.Tree

	join       plainJoin
	inputBytes int64
	checker    *verify.ResultChecker

	engine *process
	// stated and versions gather what goes into the result.
	stated   report.Engine
	versions map[string]string
	// ownNS is the last join's time by the engine's clock.
	ownNS int64
	timed bool // the warm-up is over
}

// Work is the life of the worker. spec is a Spec as JSON.
func Work(g *group.Group, spec []byte, send func(message []byte) error) (err error) {
	w := &worker{versions: map[string]string{}}
	if err := json.Unmarshal(spec, &w.spec); err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	if w.tree, err = proctree.Adopt(); err != nil {
		return err
	}
	if w.gpus, err = w.spec.Placement.GPUs(); err != nil {
		return err
	}
	setup := harness.Setup{Group: g, Send: send, Settings: w.spec.Settings, ChildrenCPU: w.tree.CPUTime}
	if w.gpus = w.gpus[:min(len(w.gpus), w.spec.Workers)]; len(w.gpus) > 0 {
		setup.GPU = &w.gpus[0]
	}
	if w.Rank, err = harness.Open(setup); err != nil {
		return err
	}
	if err = w.run(); err != nil && w.engine != nil {
		_ = w.engine.kill() // err is the cause, or says already that this failed
	}
	return w.Close(err)
}

func (w *worker) run() error {
	var in input
	err := w.Busy("open", func() (err error) {
		in, err = w.spec.input(w.CPUs)
		return err
	})
	if err != nil {
		return err
	}
	w.join = newPlainJoin(w.spec.Join, in.schemas)
	// The engine starts first, so that it refuses a job before the tables are made.
	if err := w.startEngine(); err != nil {
		return err
	}
	if err := w.load(in); err != nil {
		return err
	}
	samples, err := w.Measure(w.loop())
	if err != nil {
		return err
	}
	run, err := w.describe(samples)
	if err != nil {
		return err
	}
	if err := w.engine.finish(); err != nil {
		return err
	}
	return w.Tell(harness.Message{Run: &run})
}

func (w *worker) startEngine() error {
	s, e := &w.spec, w.spec.Engine
	words, err := e.command(s.Scratch)
	if err != nil {
		return err
	}
	j := &job{
		Protocol: protocolVersion,
		How:      w.join.Kind.String(), LeftOn: w.join.LeftOn, RightOn: w.join.RightOn, NullsEqual: w.join.NullsEqual,
		Type: harness.CPU, Workers: s.Workers, CPUs: w.CPUs, Threads: s.Threads,
		SchedulerAddress: e.SchedulerAddress, Options: map[string]string{},
	}
	maps.Copy(j.Options, e.Options)

	w.stated.Settings = e.Adapter().allocatorVariables()
	variables := map[string]string{"TMPDIR": s.Scratch}
	maps.Copy(variables, w.stated.Settings)
	maps.Copy(variables, threadVariables(s.Threads))
	if len(w.gpus) > 0 {
		var uuids []string
		for _, gpu := range w.gpus {
			uuids = append(uuids, gpu.UUID)
		}
		j.Type, variables["CUDA_VISIBLE_DEVICES"] = harness.GPU, strings.Join(uuids, ",")
	}

	environment := append(os.Environ(), steering.Assignments(variables)...)
	if w.engine, err = startProcess(e.Subject(), words, environment, w.Group, w.tree); err != nil {
		return err
	}
	answer, err := w.prepare(request{Do: start, job: j})
	w.stated.Name = answer.Name
	return err
}

// prepare asks for a step before the iterations, and notes what the engine says of itself.
func (w *worker) prepare(r request) (reply, error) {
	if err := w.Progress(r.Do+" the engine", 0, 0); err != nil {
		return reply{}, err
	}
	answer, _, err := w.engine.ask(r, nil)
	answer.Versions.addTo(w.versions)
	answer.Settings.addTo(w.stated.Settings)
	return answer, err
}

// load makes the tables and their checker, and has the engine load them.
func (w *worker) load(in input) error {
	const cure = "use fewer rows or columns"
	// The tables are held once here, and as files, which may lie in memory too.
	need := harness.AddBytes(in.bytes, in.bytes, harness.MultiplyBytes(in.rows, verify.GroupingBytes))
	if err := w.RequireHost(need, "that is only to work out the answer; "+cure); err != nil {
		return err
	}
	var paths [2][]string
	err := w.Busy("write the tables", func() (err error) {
		paths, err = w.writeTables(in)
		return err
	})
	if err != nil {
		return err
	}
	err = w.Busy("working out the answer", func() (err error) {
		defer debug.FreeOSMemory()
		w.checker, err = w.newChecker()
		return err
	})
	if err != nil {
		return err
	}
	if len(w.gpus) == 0 && w.spec.Engine.SchedulerAddress == "" {
		need = harness.AddBytes(w.inputBytes, harness.MultiplyBytes(w.checker.Rows(), w.join.leastRowBytes()))
		if err := w.RequireHost(need, "that is only for the engine's tables and its result; "+cure); err != nil {
			return err
		}
	}
	if _, err := w.prepare(request{Do: load, Left: paths[left], Right: paths[right]}); err != nil {
		return err
	}
	// The system would otherwise write the files to disk in the middle of some join.
	return errors.Join(os.RemoveAll(w.folder(left)), os.RemoveAll(w.folder(right)))
}

// leastRowBytes returns the size of a row of the result, without its keys from the right and its text.
func (p plainJoin) leastRowBytes() (bytes int64) {
	for side, fields := range p.fields {
		for _, field := range fields {
			if side == left || joinkind.Of(p.Kind).Pairs && !strings.HasPrefix(field.Name, "key_") {
				width, _ := columnar.Width(field.Type)
				bytes += int64(max(width, 1))
			}
		}
	}
	return bytes
}

func (w *worker) loop() harness.Loop {
	return harness.Loop{
		Name: "merge", Phases: []string{join},
		Warmup: harness.StopRule{Iterations: w.spec.Warmups}, Timed: w.spec.Stop,
		Iterate:     w.iterate,
		BeforeTimed: func() error { w.timed = true; return nil },
		Keep:        func() { w.stated.OwnNS = append(w.stated.OwnNS, w.ownNS) },
	}
}

// iterate times one join and checks it.
func (w *worker) iterate(timeline *harness.Timeline) error {
	w.tree.Scan()
	w.tree.ResetPeaks()
	// The kernel keeps each process's peak, so a look after the join finds all but those of processes
	// that ended in it. The warm-up does the same work, and can afford to look meanwhile.
	watch := w.notePeak
	if w.timed {
		watch = nil
	}
	answer, span, err := w.engine.ask(request{Do: join}, watch)
	if err != nil {
		return err
	}
	timeline.Add(span)
	w.ownNS = int64(answer.NS)
	w.notePeak()

	path := filepath.Join(w.spec.Scratch, "result.arrow")
	if _, _, err := w.engine.ask(request{Do: write, Path: path}, nil); err != nil {
		return err
	}
	if err := w.checkResult(path); err != nil {
		if _, wrong := errors.AsType[*verify.MismatchError](err); wrong {
			return w.engine.blame(fmt.Errorf("gave a %w", err))
		}
		return w.engine.blame(fmt.Errorf("wrote no result that can be read: %w", err))
	}
	debug.FreeOSMemory() // or the collector would take a CPU from the next join
	return nil
}

func (w *worker) notePeak() {
	w.tree.Scan()
	w.stated.PeakBytes = max(w.stated.PeakBytes, w.tree.PeakBytes())
}
