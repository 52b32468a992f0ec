package cuda_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

const listVariable = "CUDA_TEST_LIST_DEVICES"

// The driver reads CUDA_VISIBLE_DEVICES once, so each value needs a process.
func TestMain(m *testing.M) {
	if os.Getenv(listVariable) == "" {
		os.Exit(m.Run())
	}
	devices, err := cuda.Devices()
	for _, device := range devices {
		fmt.Printf("%d=%s ", device.Index, device.UUID)
	}
	if err != nil {
		fmt.Print(err)
	}
}

func listWith(t *testing.T, visible string) (string, error) {
	command := exec.CommandContext(t.Context(), "/proc/self/exe")
	command.Env = append(os.Environ(), listVariable+"=1", "CUDA_VISIBLE_DEVICES="+visible)
	output, err := command.Output()
	return strings.TrimSpace(string(output)), err
}

func TestGPUVisibleDevicesAreRenumberedAndKeepTheirUUID(t *testing.T) {
	cudatest.Require(t)
	devices, _ := cuda.Devices()
	var reversed, want []string
	for i := range devices {
		uuid := devices[len(devices)-1-i].UUID
		reversed, want = append(reversed, uuid), append(want, fmt.Sprintf("%d=%s", i, uuid))
	}
	if got, err := listWith(t, strings.Join(reversed, ",")); err != nil || got != strings.Join(want, " ") {
		t.Errorf("listed %q, %v; want %v", got, err, want)
	}
}

func TestGPUHiddenByTheEnvironmentIsExplained(t *testing.T) {
	cudatest.Require(t)
	for _, visible := range []string{"", "99"} {
		got, err := listWith(t, visible)
		if cuda.Binding != "purego" {
			if err == nil {
				t.Errorf("%s started without a GPU and listed %q", cuda.Binding, got)
			}
		} else if want := fmt.Sprintf("no GPU with CUDA_VISIBLE_DEVICES=%q", visible); err != nil ||
			!strings.Contains(got, want) {
			t.Errorf("listed %q, %v; want %q", got, err, want)
		}
	}
}
