package bench

import (
	"errors"
	"fmt"
	"os"
	"runtime/pprof"

	"github.com/shufflebench/shufflebench/internal/cuda"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// Profiled runs the timed part of a workload under the profilers that the
// settings ask for.
func (r *Rank) Profiled(timed func() error) (err error) {
	if r.Settings.Profile != "" {
		r.Warnf("--profile interrupts the workers 100 times a second, which adds to the times")
		file, createErr := os.Create(fmt.Sprintf("%s.%d", r.Settings.Profile, r.Group.Rank()))
		if createErr != nil {
			return exit.Errorf(exit.BadInput, "--profile: %w", createErr)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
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
