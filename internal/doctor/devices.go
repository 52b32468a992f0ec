package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/bench"
	"github.com/shufflebench/shufflebench/internal/cuda"
	"github.com/shufflebench/shufflebench/internal/nccl"
	"github.com/shufflebench/shufflebench/internal/ucx"
)

// oldestCapability is the compute capability that the kernels are built for, times ten.
const oldestCapability = 75

func examineGPUs() []finding {
	gpus, err := cuda.Devices()
	if err != nil {
		return []finding{{absent, "driver", err.Error() + "\nthe benchmarks run on the CPU", ""}}
	}
	findings := []finding{examineDriver()}
	for _, gpu := range gpus {
		near := affinity.Near(os.DirFS("/sys"), affinity.Allowed(), gpu.PCIBusID, nil)
		f := finding{fine, fmt.Sprint("GPU ", gpu.Index), fmt.Sprintf("%s, %s, compute capability %d.%d, workers on CPUs %s\n%s",
			gpu.Name, bench.FormatBytes(gpu.TotalBytes), gpu.Major, gpu.Minor, affinity.Format(near), gpu.UUID), ""}
		if gpu.Major*10+gpu.Minor < oldestCapability {
			f.verdict, f.cure = warning, "the kernels need compute capability 7.5; leave this GPU out with --devs or CUDA_VISIBLE_DEVICES"
		}
		findings = append(findings, f)
	}
	return append(findings, examinePeers(len(gpus), cuda.CanAccessPeer))
}

func examineDriver() finding {
	version, err := cuda.DriverVersion()
	if err != nil {
		return finding{failed, "driver", err.Error(), "install the NVIDIA driver again"}
	}
	return finding{fine, "driver", fmt.Sprintf("CUDA %s, through %s", version, cuda.Binding), ""}
}

func examinePeers(gpus int, canAccess func(from, to int) (bool, error)) finding {
	if gpus < 2 {
		return finding{absent, "peer access", "one GPU is visible, so its workers copy inside the card", ""}
	}
	var without []string
	for from := range gpus {
		for to := range gpus {
			if can, err := canAccess(from, to); from != to && (err != nil || !can) {
				without = append(without, fmt.Sprintf("%d to %d", from, to))
			}
		}
	}
	if len(without) > 0 {
		return finding{warning, "peer access", "none from GPU " + strings.Join(without, ", "),
			"choose --devs that `nvidia-smi topo -p2p r` marks OK, or turn off PCIe ACS and the IOMMU"}
	}
	return finding{fine, "peer access", "between all GPUs", ""}
}

func examineUCX() finding {
	version, err := ucx.Version()
	if err != nil {
		return finding{absent, "UCX", err.Error(), ""}
	}
	library := loadedFile("libucp.so")
	f := finding{fine, "UCX", fmt.Sprintf("%s, %s", version, library), ""}
	for _, folder := range []string{os.Getenv("UCX_MODULE_DIR"), filepath.Join(filepath.Dir(library), "ucx")} {
		if modules, _ := filepath.Glob(filepath.Join(folder, "libuct_cuda.so*")); len(modules) > 0 {
			f.detail += ", with its CUDA module"
			return f
		}
	}
	f.detail += ", without a CUDA module"
	if _, err := cuda.Devices(); err == nil {
		f.verdict, f.cure = warning, "for GPU buffers, put a UCX built with CUDA, such as conda-forge's, first on LD_LIBRARY_PATH"
	}
	return f
}

func examineNCCL() finding {
	version, err := nccl.Version()
	if err != nil {
		return finding{absent, "NCCL", err.Error(), ""}
	}
	return finding{fine, "NCCL", fmt.Sprintf("%s, %s", version, loadedFile("libnccl.so")), ""}
}

// loadedFile returns the path from which this process loaded a library.
func loadedFile(name string) string {
	mappings, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(mappings)) {
		if _, path, _ := strings.Cut(strings.TrimSpace(line), " /"); strings.HasPrefix(filepath.Base(path), name) {
			return "/" + path
		}
	}
	return name
}
