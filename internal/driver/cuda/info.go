package cuda

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Values of CUdevice_attribute.
const (
	attributeMultiprocessors     = 16
	attributeComputeMode         = 20
	attributeMajor               = 75
	attributeMinor               = 76
	attributeSharedBytesPerBlock = 97
)

// Values of CUcomputemode.
const (
	modeProhibited = 2
	modeExclusive  = 3
)

// Info describes a GPU, or a MIG instance of one.
type Info struct {
	// Index counts the devices that this process sees, in the order of
	// CUDA_VISIBLE_DEVICES. Only the UUID means the same in another process.
	Index               int
	Name                string
	UUID                string // "GPU-…" or "MIG-…", as nvidia-smi -L prints it
	PCIBusID            string // lower case, as in /sys/bus/pci/devices
	TotalBytes          int64
	Major, Minor        int // compute capability
	Multiprocessors     int
	SharedBytesPerBlock int // the most that a kernel can ask for
	// Exclusive says that the compute mode admits one process at a time, and
	// Prohibited that it admits none.
	Exclusive, Prohibited bool
}

// Devices lists the visible GPUs without making a context on any. When there
// is none, the error says why; see [IsAbsent].
func Devices() ([]Info, error) {
	devices, err := listDevices()
	return slices.Clone(devices), err
}

var listDevices = sync.OnceValues(func() ([]Info, error) {
	if err := load(); err != nil {
		return nil, err
	}
	count, err := driver.deviceCount()
	if err != nil {
		return nil, &DriverError{fmt.Errorf("the NVIDIA driver cannot count its GPUs: %w", err), generalCure}
	}
	if count == 0 {
		return nil, noDevice()
	}
	devices := make([]Info, count)
	for i := range devices {
		if devices[i], err = describeDevice(i); err != nil {
			return nil, &DriverError{fmt.Errorf("the NVIDIA driver cannot describe GPU %d: %w", i, err), generalCure}
		}
	}
	return devices, nil
})

func describeDevice(index int) (Info, error) {
	info := Info{Index: index}
	var name, bus [256]byte
	var uuid, parent [16]byte
	device := uintptr(index)
	err := cmp.Or(
		callWithPointers(cuDeviceGetName, uintptr(unsafe.Pointer(&name)), uintptr(len(name)), device),
		callWithPointers(cuDeviceGetPCIBusID, uintptr(unsafe.Pointer(&bus)), uintptr(len(bus)), device),
		callWithPointers(cuDeviceGetUUID, uintptr(unsafe.Pointer(&uuid)), device),
		callWithPointers(cuDeviceGetParentUUID, uintptr(unsafe.Pointer(&parent)), device),
		callWithPointers(cuDeviceTotalMem, uintptr(unsafe.Pointer(&info.TotalBytes)), device),
	)
	if err != nil {
		return Info{}, err
	}
	info.Name = unix.ByteSliceToString(name[:])
	info.PCIBusID = strings.ToLower(unix.ByteSliceToString(bus[:]))
	info.UUID = formatUUID(uuid, parent)
	var mode int
	for attribute, field := range map[int]*int{
		attributeComputeMode:         &mode,
		attributeMultiprocessors:     &info.Multiprocessors,
		attributeMajor:               &info.Major,
		attributeMinor:               &info.Minor,
		attributeSharedBytesPerBlock: &info.SharedBytesPerBlock,
	} {
		if *field, err = driver.attribute(index, attribute); err != nil {
			return Info{}, err
		}
	}
	info.Exclusive, info.Prohibited = mode == modeExclusive, mode == modeProhibited
	return info, nil
}

// formatUUID marks a MIG instance, whose UUID differs from its card's.
func formatUUID(u, parent [16]byte) string {
	kind := "GPU"
	if u != parent {
		kind = "MIG"
	}
	return fmt.Sprintf("%s-%x-%x-%x-%x-%x", kind, u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

// Resolve finds a visible GPU by its index, its UUID, or a start of its UUID
// that no other shares.
func Resolve(indexOrUUID string) (Info, error) {
	devices, err := listDevices()
	if err != nil {
		return Info{}, err
	}
	return resolve(devices, indexOrUUID)
}

func resolve(devices []Info, indexOrUUID string) (Info, error) {
	wanted := strings.ToUpper(strings.TrimSpace(indexOrUUID))
	index, err := strconv.Atoi(wanted)
	isIndex := err == nil
	var matches []Info
	for _, device := range devices {
		uuid := strings.ToUpper(device.UUID)
		_, digits, _ := strings.Cut(uuid, "-")
		byUUID := wanted == digits || len(wanted) > len("GPU-") && strings.HasPrefix(uuid, wanted)
		if isIndex && index == device.Index || byUUID {
			matches = append(matches, device)
		}
	}
	switch len(matches) {
	case 1:
		return matches[0], nil
	case 0:
		limit := ""
		if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
			limit = fmt.Sprintf(" with CUDA_VISIBLE_DEVICES=%q", visible)
		}
		return Info{}, fmt.Errorf("no GPU %q; the choices%s are %s", indexOrUUID, limit, choices(devices))
	default:
		return Info{}, fmt.Errorf("GPU %q could be %s; give more of the UUID", indexOrUUID, choices(matches))
	}
}

func choices(devices []Info) string {
	names := make([]string, len(devices))
	for i, device := range devices {
		names[i] = fmt.Sprintf("%d (%s, %s)", device.Index, device.Name, device.UUID)
	}
	return strings.Join(names, ", ")
}

// CanAccessPeer reports whether one visible GPU can read another's memory
// without passing through the host. It is false for a GPU and itself.
func CanAccessPeer(index, peer int) (bool, error) {
	if err := load(); err != nil {
		return false, err
	}
	var can int32
	err := callWithPointers(cuDeviceCanAccessPeer, uintptr(unsafe.Pointer(&can)), uintptr(index), uintptr(peer))
	return can != 0, err
}
