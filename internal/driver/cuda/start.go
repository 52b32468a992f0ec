package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

const libraryName = "libcuda.so.1"

// The oldest driver that loads the kernels' PTX (see ci/ptx.sh), as
// cuDriverGetVersion counts and in words.
const (
	oldestDriver  = 10000
	minimumDriver = "NVIDIA driver 410 (CUDA 10.0) or later"
)

// absence says why a machine has no GPU, when nothing is wrong with it.
type absence struct{ error }

// IsAbsent reports whether err means that there is no GPU to use: no driver is
// installed, libcuda is the toolkit's stub, or the driver sees no device. Only then
// may a program choose the CPU by itself.
func IsAbsent(err error) bool { return errors.As(err, new(absence)) }

// A DriverError is a driver that is installed and does not work.
type DriverError struct {
	Cause error
	Cure  string
}

func (e *DriverError) Error() string { return e.Cause.Error() + "; " + e.Cure }
func (e *DriverError) Unwrap() error { return e.Cause }

// cures holds what to do about the usual failures of cuInit.
var cures = map[int]string{
	codeOutOfMemory:    "the driver reserves much address space, so set `ulimit -v unlimited`",
	codeInvalidDevice:  "check that CUDA_VISIBLE_DEVICES names no GPU twice, and that nvidia-smi lists every GPU",
	codeSystemNotReady: "a machine with NVSwitch needs the nvidia-fabricmanager service, of the driver's version",
	codeDriverMismatch: "libcuda and the kernel module differ in version, so reboot after a driver upgrade, " +
		"or take another libcuda off LD_LIBRARY_PATH",
	codeCompatibility: "this GPU cannot use the libcuda of cuda-compat, so take that off the library path",
}

const generalCure = "see what nvidia-smi and dmesg say; loading the nvidia_uvm module again or a reboot often helps"

// load opens and initialises the driver. Its error is an absence or a *DriverError.
var load = sync.OnceValue(func() error {
	library, err := native.Open(libraryName)
	if err != nil {
		return explainOpen(err)
	}
	// A stub, or a driver with no GPU, counts as absent however old it is. So cuInit
	// speaks before the missing functions do.
	incomplete := bind(library)
	if cuInit.Address != 0 {
		if err := call(cuInit, 0); err != nil {
			return explainInit(err)
		}
	}
	if incomplete != nil {
		return &DriverError{incomplete, "install " + minimumDriver}
	}
	version, err := driverVersion()
	if err != nil {
		return &DriverError{fmt.Errorf("the NVIDIA driver does not tell its version: %w", err), generalCure}
	}
	if version < oldestDriver {
		cause := fmt.Errorf("the NVIDIA driver is too old: it runs CUDA %s", formatVersion(version))
		return &DriverError{cause, "install " + minimumDriver}
	}
	return nil
})

// explainOpen tells a library that is not there from one that cannot be loaded.
// The loader gives only text, which begins with the file at fault: the bare name
// if its search found nothing, and otherwise a path or a library that libcuda needs.
func explainOpen(err error) error {
	file, why, _ := strings.Cut(strings.TrimPrefix(err.Error(), "Error loading shared library "), ": ") // musl's prefix
	if file == libraryName && strings.HasSuffix(why, "No such file or directory") {
		return absence{fmt.Errorf("no NVIDIA driver: %w", err)}
	}
	return &DriverError{fmt.Errorf("the NVIDIA driver's %s cannot be loaded: %w", libraryName, err),
		"install the driver again, or take a stray copy off the library path"}
}

func explainInit(err error) error {
	switch {
	case hasCode(err, codeStubLibrary):
		return absence{fmt.Errorf("no NVIDIA driver: %s is the CUDA toolkit's stub library", libraryName)}
	case hasCode(err, codeNoDevice):
		return noDevice()
	}
	broken := &DriverError{fmt.Errorf("the NVIDIA driver did not start: %w", err), generalCure}
	if failed, ok := errors.AsType[*Error](err); ok {
		broken.Cure = cmp.Or(cures[failed.Code], generalCure)
	}
	return broken
}

func noDevice() error {
	if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		return absence{fmt.Errorf("the NVIDIA driver sees no GPU with CUDA_VISIBLE_DEVICES=%q", visible)}
	}
	return absence{errors.New("the NVIDIA driver sees no GPU")}
}

// DriverVersion returns the newest CUDA version that the driver runs, such as "13.0".
func DriverVersion() (string, error) {
	if err := load(); err != nil {
		return "", err
	}
	version, err := driverVersion()
	return formatVersion(version), err
}

func driverVersion() (version int32, err error) {
	err = callWithPointers(cuDriverGetVersion, uintptr(unsafe.Pointer(&version)))
	return version, err
}

func formatVersion(version int32) string { return fmt.Sprintf("%d.%d", version/1000, version%1000/10) }
