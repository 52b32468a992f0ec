package affinity

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Common returns the CPUs of a that are also in b.
func Common(a, b []int) []int {
	return slices.DeleteFunc(slices.Clone(a), func(cpu int) bool { return !slices.Contains(b, cpu) })
}

// Near narrows allowed to the CPUs local to the GPU with the given PCI bus
// ID, and then to those local to any of the network devices, which are named
// as in UCX_NET_DEVICES (eth0, mlx5_0:1). A step that would leave no CPU is
// skipped, as is a device that sys, the file system at /sys, does not place.
func Near(sys fs.FS, allowed []int, gpuBusID string, networkDevices []string) []int {
	var nearNetwork []int
	for _, device := range networkDevices {
		name, _, _ := strings.Cut(device, ":")
		for _, class := range []string{"class/net", "class/infiniband"} {
			nearNetwork = append(nearNetwork, localCPUs(sys, path.Join(class, name, "device"))...)
		}
	}
	nearGPU := localCPUs(sys, path.Join("bus/pci/devices", sysfsBusID(gpuBusID)))
	for _, near := range [][]int{nearGPU, nearNetwork} {
		if common := Common(allowed, near); len(common) > 0 {
			allowed = common
		}
	}
	return allowed
}

// sysfsBusID respells a bus ID: the driver writes upper case, and may pad the
// domain to eight digits.
func sysfsBusID(id string) string {
	for strings.Index(id, ":") > 4 && id[0] == '0' {
		id = id[1:]
	}
	return strings.ToLower(id)
}

func localCPUs(sys fs.FS, device string) []int {
	list, _ := fs.ReadFile(sys, path.Join(device, "local_cpulist"))
	cpus, _ := Parse(string(list))
	return cpus
}
