package external

import (
	"errors"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/internal/verify"
)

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
			if !slices.Contains(uuids, gpu.UUID) { // CUDA refuses a list that repeats one
				uuids = append(uuids, gpu.UUID)
			}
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
