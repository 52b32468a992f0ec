package gpu

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

func knob(name string, value int) int {
	if v, err := strconv.Atoi(os.Getenv("TUNE_" + name)); err == nil {
		return v
	}
	return value
}

func readModule(name string) ([]byte, error) {
	if path := os.Getenv("TUNE_PTX_" + strings.ToUpper(name)); path != "" {
		return os.ReadFile(path)
	}
	return modules.ReadFile(name + ".ptx")
}

// Traced holds kernel times.
var Traced = map[string]time.Duration{}

// Tracing turns that on.
var Tracing bool

func trace(b *Backend, k kernel) func() {
	if !Tracing {
		return func() {}
	}
	start, _ := b.device.NewEvent()
	end, _ := b.device.NewEvent()
	_ = b.stream.Record(start)
	return func() {
		_ = b.stream.Record(end)
		_ = end.Sync()
		d, _ := end.Since(start)
		Traced[fmt.Sprint(k.name)] += d
	}
}
