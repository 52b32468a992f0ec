//go:build simgpu

package simgpu

import (
	"regexp"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

func TestTheScriptNamesABadOption(t *testing.T) {
	for flags, message := range map[string]string{
		"--gpus 17":                        "--gpus (SIMGPU_GPUS) is \"17\", but needs a number from 1 to 16",
		"--gpus":                           "--gpus needs a value",
		"--peers":                          "unknown option --peers",
		"true":                             "put -- before",
		"--memory lots":                    "such as 50MB",
		"--memory 1GB --free-memory 2GB":   "at most --memory",
		"--cgroup 0,2":                     "devices from 0 to 1",
		"--slow-link 1,0":                  "--link-speed too",
		"--link-speed 1MB --slow-link 1,1": "two devices",
		"--driver-version 550":             "such as 11.4",
	} {
		command(t, flags, "true").ends(2, message)
	}
	command(t, "", "").ends(2, "no command")
	contains(t, command(t, "--help", "").ends(0).stdout, "--slow-link FROM,TO")
	command(t, "", "sh -c", "exit 7").ends(7)
}

// A simulated UUID starts with a0 for physical device 0, a1 for device 1, and so on.
func TestVisibleDevicesAreChosenWithinTheCgroup(t *testing.T) {
	for name, test := range map[string]struct{ machine, visible, want string }{
		"by index":    {"--gpus 4", "3,1", "GPU-a3 GPU-a1"},
		"by UUID":     {"--gpus 4", "GPU-a2,0", "GPU-a2 GPU-a0"},
		"a bad entry": {"--gpus 4", "1,9,2", "GPU-a1"},
		"in a cgroup": {"--gpus 4 --cgroup 2,3", "1,GPU-a0", "GPU-a3"},
		"MIG":         {"--mig", "MIG-a1", "MIG-a1"},
	} {
		t.Run(name, func(t *testing.T) {
			if !inside(t, test.machine, "CUDA_VISIBLE_DEVICES="+test.visible) {
				return
			}
			devices, err := cuda.Devices()
			succeed(t, err)
			var starts []string
			for _, device := range devices {
				starts = append(starts, device.UUID[:6])
			}
			if got := strings.Join(starts, " "); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestADriverRefusesNewerPTX(t *testing.T) {
	if !inside(t, "--driver-version 11.4") {
		return
	}
	c := openCard(t, 0)
	load := func(version string) error {
		ptx := regexp.MustCompile(`\.version .*`).ReplaceAllString(probePTX(t), ".version "+version)
		_, err := c.Kernel(ptx, "nothing")
		return err
	}
	succeed(t, load("7.4"))
	failWith(t, "UNSUPPORTED_PTX_VERSION", load("7.5"))
}
