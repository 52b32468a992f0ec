package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/nccl"
	"github.com/shufflebench/shufflebench/internal/driver/ucx"
)

func examineUCX() finding {
	version, err := ucx.Version()
	if err != nil {
		return finding{status: absent, subject: "UCX", detail: err.Error()}
	}
	library := loadedFile("libucp.so")
	f := finding{status: fine, subject: "UCX", detail: fmt.Sprintf("%s, %s", version, library)}
	for _, folder := range []string{os.Getenv("UCX_MODULE_DIR"), filepath.Join(filepath.Dir(library), "ucx")} {
		if modules, _ := filepath.Glob(filepath.Join(folder, "libuct_cuda.so*")); len(modules) > 0 {
			f.detail += ", with its CUDA module"
			return f
		}
	}
	f.detail += ", without a CUDA module"
	if _, err := cuda.Devices(); err == nil {
		f.status = warning
		f.fix = "for GPU buffers, put a UCX built with CUDA, such as conda-forge's, first on LD_LIBRARY_PATH"
	}
	return f
}

func examineNCCL() finding {
	version, err := nccl.Version()
	if err != nil {
		return finding{status: absent, subject: "NCCL", detail: err.Error()}
	}
	return finding{status: fine, subject: "NCCL", detail: fmt.Sprintf("%s, %s", version, loadedFile("libnccl.so"))}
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
