package report

import (
	"os"
	"runtime"
	"strconv"
	"strings"
)

// LocalMachine describes the host that this process runs on. Call it before
// narrowing the process's CPU affinity or allocating much.
func LocalMachine() Machine {
	host, _ := os.Hostname()
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	cpu, memory := procFields("/proc/cpuinfo"), procFields("/proc/meminfo")
	m := Machine{
		Host:        host,
		OS:          runtime.GOOS + "/" + runtime.GOARCH,
		Kernel:      strings.TrimSpace(string(kernel)),
		CPU:         cpu["model name"],
		Cores:       runtime.NumCPU(),
		ClockMHz:    int(leadingNumber(cpu["cpu MHz"])),
		MemoryBytes: int64(leadingNumber(memory["MemTotal"])) << 10,
		FreeBytes:   int64(leadingNumber(memory["MemAvailable"])) << 10,
	}
	if m.CPU == "" && cpu["CPU part"] != "" {
		// Arm kernels give the model as two numbers.
		m.CPU = "Arm implementer " + cpu["CPU implementer"] + " part " + cpu["CPU part"]
	}
	return m
}

// procFields returns the first value of each "name: value" line of a file.
func procFields(path string) map[string]string {
	text, _ := os.ReadFile(path)
	fields := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, ok := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); ok && fields[name] == "" {
			fields[name] = strings.TrimSpace(value)
		}
	}
	return fields
}

func leadingNumber(s string) float64 {
	first, _, _ := strings.Cut(s, " ")
	n, _ := strconv.ParseFloat(first, 64)
	return n
}
