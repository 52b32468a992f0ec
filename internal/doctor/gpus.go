package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/nvml"
	"github.com/shufflebench/shufflebench/internal/harness"
)

// oldestCapability is the compute capability that the kernels are built for, times ten.
const oldestCapability = 75

// examineGPUs also returns the GPUs that ran a kernel. This process makes no context,
// so that it takes no GPU in exclusive mode and outlives one that hangs.
func (e examiner) examineGPUs(ctx context.Context) (findings []finding, working []cuda.Info) {
	gpus, err := cuda.Devices()
	if broken, ok := errors.AsType[*cuda.DriverError](err); ok {
		return []finding{{status: failed, subject: "driver", detail: broken.Cause.Error(), fix: broken.Cure}}, nil
	} else if err != nil {
		return []finding{{
			status:  absent,
			subject: "driver",
			detail:  err.Error() + "\nthe benchmarks run on the CPU",
		}}, nil
	}
	version, _ := cuda.DriverVersion() // Devices has read it
	driver := finding{
		status:  fine,
		subject: "driver",
		detail:  fmt.Sprintf("CUDA %s, through %s", version, cuda.Binding),
	}
	findings = []finding{driver, examineNVML(gpus)}

	// A job for each, so that one bad GPU does not hide the others.
	each, ran := make([]finding, len(gpus)), make([]bool, len(gpus))
	var jobs sync.WaitGroup
	for i, gpu := range gpus {
		jobs.Go(func() { each[i], ran[i] = e.examineGPU(ctx, gpu) })
	}
	jobs.Wait()
	for i, gpu := range gpus {
		if ran[i] {
			working = append(working, gpu)
		}
	}
	return append(findings, each...), working
}

func (e examiner) examineGPU(ctx context.Context, gpu cuda.Info) (f finding, ran bool) {
	const leaveOut = "leave this GPU out with --devs or CUDA_VISIBLE_DEVICES"
	near := affinity.Near(os.DirFS("/sys"), affinity.Allowed(), gpu.PCIBusID, nil)
	detail := fmt.Sprintf("%s, %s, compute capability %d.%d, workers on CPUs %s\n%s",
		gpu.Name, harness.FormatBytes(gpu.TotalBytes), gpu.Major, gpu.Minor, affinity.Format(near), gpu.UUID)
	f = finding{status: fine, subject: fmt.Sprint("GPU ", gpu.Index), detail: detail}
	switch {
	case gpu.Major*10+gpu.Minor < oldestCapability:
		return f.with(warning, "not tried: the kernels need compute capability 7.5", leaveOut), false
	case gpu.Prohibited:
		return f.with(warning, "not tried: it is in prohibited mode",
			"have root run `nvidia-smi -c DEFAULT`, or "+leaveOut), false
	}
	if _, err := e.launch(ctx, trial{GPUs: []cuda.Info{gpu}, Workers: 1}); err != nil {
		return f.with(failed, err.Error(), e.fix("see what `nvidia-smi -q` and dmesg say of it, or "+leaveOut)), false
	}
	f.detail += "\nran a kernel, whose answer was right"
	if gpu.Exclusive {
		f = f.with(warning, "it is in exclusive mode, so it takes one worker, and a gate's sides cannot take turns",
			"run one worker on each GPU, or have root run `nvidia-smi -c DEFAULT`")
	}
	return f, true
}

// examineNVML must run before any trial, whose workers it would take for other programs.
func examineNVML(gpus []cuda.Info) finding {
	version, err := nvml.DriverVersion()
	if err != nil {
		const loss = "results will not show clocks, throttling, other programs or NVLink"
		return finding{status: absent, subject: "NVML", detail: err.Error() + "\n" + loss}
	}
	f := finding{status: fine, subject: "NVML", detail: "driver " + version}
	var fixes []string
	for _, gpu := range gpus {
		device, err := nvml.Open(gpu.UUID)
		if err != nil {
			f.detail += fmt.Sprintf("\nno readings of GPU %d: %v", gpu.Index, err)
			continue
		}
		now := device.Read()
		if now.Processes > 0 {
			f.detail += fmt.Sprintf("\nother programs on GPU %d: %d", gpu.Index, now.Processes)
			fixes = append(fixes, "end the programs that nvidia-smi lists, or choose other GPUs")
		}
		// Some cards report their power limit even when idle.
		for _, cause := range []nvml.Cause{nvml.Temperature, nvml.Hardware} {
			if slices.Contains(now.Throttling, cause) {
				f.detail += fmt.Sprintf("\nGPU %d is throttled (%s)", gpu.Index, cause)
				fixes = append(fixes, "check cooling and power with `nvidia-smi -q -d PERFORMANCE`")
			}
		}
	}
	if len(fixes) > 0 {
		slices.Sort(fixes)
		f.status, f.fix = warning, strings.Join(slices.Compact(fixes), "; ")
	}
	return f
}
