package harness

import (
	"bytes"
	"errors"
	"fmt"
	"runtime/pprof"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

// ProfilePath returns the file that a rank writes for --profile stem.
func ProfilePath(stem string, rank int) string { return fmt.Sprintf("%s.%d", stem, rank) }

// Profiled runs the timed part of a workload under the profilers that the
// settings ask for. Measure calls it; a workload may too, to make one profile of several loops.
func (r *Rank) Profiled(timed func() error) (err error) {
	if r.profiling {
		return timed()
	}
	r.profiling = true
	defer func() { r.profiling = false }()
	if r.Settings.Profile != "" {
		r.Warnf("--profile interrupts the workers 100 times a second, which adds to the times")
		var profile bytes.Buffer // since pprof drops the errors of its writer
		if err := pprof.StartCPUProfile(&profile); err != nil {
			return err
		}
		defer func() {
			pprof.StopCPUProfile()
			path := ProfilePath(r.Settings.Profile, int(r.Group.Rank()))
			if failure := atomicfile.WriteBytes(path, profile.Bytes()); failure != nil {
				err = errors.Join(err, fmt.Errorf("--profile: %w", failure))
			}
		}()
	}
	if r.Settings.CUDAProfile {
		if r.Device == nil {
			r.Warnf("--cuda-profile had no effect, because this run uses no GPU")
			return timed()
		}
		device := (*cuda.Device)(r.Device)
		if err := device.StartProfiler(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, device.StopProfiler()) }()
	}
	return timed()
}
