//go:build simgpu

package simgpu

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	shortMerge    = "merge-bench -c 1000 --iter 2 --warmup-iter 1"
	shortPingPong = "sendrecv-bench --n-bytes 1KiB --n-iter 3 --n-warmup-iter 1"
)

// suiteOf writes a suite whose one case is a benchmark's command line, and returns its path.
func suiteOf(t *testing.T, line string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "suite.toml")
	benchmark, args, _ := strings.Cut(line, "-bench ")
	text := fmt.Sprintf("[[case]]\nbenchmark = %q\nargs = %q\n", benchmark, args)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestABrokenDriverFailsWithCauseAndCure(t *testing.T) {
	const machine = "--init-error 803"
	words := []string{"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "reboot"}
	for _, line := range []string{
		shortMerge, shortMerge + " --type gpu", shortMerge + " --devs 0",
		shortPingPong + " -o device", shortPingPong + " -o device --pattern alltoall",
	} {
		if p := command(t, machine, line).ends(4, words...); p.stdout != "" {
			t.Errorf("%s printed:\n%s", line, p.stdout)
		}
	}
	for _, line := range []string{"shufflebench run --json out.json", "shufflebench gate"} {
		p := command(t, machine, line, suiteOf(t, shortMerge)).ends(4)
		contains(t, p.stdout+p.stderr, words...)
	}
	command(t, "--init-error 802", shortMerge).ends(4, "nvidia-fabricmanager", "--type cpu")
	command(t, "--init-error 999", shortMerge).ends(4, "CUDA_ERROR_UNKNOWN", "dmesg")
	command(t, "", "CUDA_VISIBLE_DEVICES=0,0 "+shortMerge).ends(4, "names no GPU twice")
}

func TestTheCPUIsTakenOnlyWhenAskedForOrAlone(t *testing.T) {
	for _, c := range [][2]string{
		{"--init-error 803", shortMerge + " --type cpu"},
		{"--init-error 803", shortPingPong},
		{"--init-error 803", shortPingPong + " --pattern alltoall"},
		{"--init-error 34", shortMerge},
		{"--init-error 100", shortMerge},
		{"", "CUDA_VISIBLE_DEVICES= " + shortMerge},
	} {
		if run := command(t, c[0], c[1]+" --json -").result(); run.Type != "cpu" {
			t.Errorf("%q ran on the %s", c, run.Type)
		}
	}
	command(t, "--init-error 34", shortMerge+" --type gpu").ends(2, "stub library")
}

// withLibrary prepares a short merge on the simulator's libcuda, after change has edited its bytes.
func withLibrary(t *testing.T, machine string, change func(library []byte) []byte) *process {
	t.Helper()
	folders := command(t, "", "printenv LD_LIBRARY_PATH").ends(0).stdout
	first, rest, _ := strings.Cut(strings.TrimSpace(folders), ":")
	library, err := os.ReadFile(filepath.Join(first, "libcuda.so.1"))
	folder := t.TempDir()
	err = errors.Join(err, os.WriteFile(filepath.Join(folder, "libcuda.so.1"), change(library), 0o755))
	if err != nil {
		t.Fatal(err)
	}
	return command(t, machine, "env LD_LIBRARY_PATH="+folder+":"+rest+" "+shortMerge+" --json -")
}

// without hides a function by renaming it.
func without(function string) func([]byte) []byte {
	return func(library []byte) []byte {
		return bytes.ReplaceAll(library, []byte(function+"\x00"), []byte(strings.ToUpper(function)+"\x00"))
	}
}

func TestALibraryThatDoesNotWorkIsNotAbsent(t *testing.T) {
	withLibrary(t, "", func([]byte) []byte { return nil }).ends(4, "cannot be loaded", "file too short")
	withLibrary(t, "", without("cuLaunchKernel")).ends(4, "lacks cuLaunchKernel", "driver 410")
	if run := withLibrary(t, "--init-error 34", without("cuLaunchKernel")).result(); run.Type != "cpu" {
		t.Errorf("an old stub ran on the %s", run.Type)
	}
}

func TestAFunctionsFirstVersionWillDo(t *testing.T) {
	// Only the second version knows a MIG instance from its card.
	run := withLibrary(t, "--gpus 1 --mig", without("cuDeviceGetUuid_v2")).result()
	if !strings.HasPrefix(run.Ranks[0].UUID, "GPU-") {
		t.Errorf("ran on %q", run.Ranks[0].UUID)
	}
}

func TestTheKernelsLoadOnTheOldestDriver(t *testing.T) {
	run := command(t, "--driver-version 10.0", shortMerge+" --json -").result()
	if run.Type != "gpu" || run.Versions["cuda"] != "10.0" {
		t.Errorf("ran on the %s with %v", run.Type, run.Versions)
	}
}

func TestExclusiveModeIsNamed(t *testing.T) {
	p := command(t, "--gpus 1 --exclusive", shortMerge).ends(4, "exclusive mode", "2 workers", "nvidia-smi -c DEFAULT")
	if strings.Contains(p.stderr, "500 MiB") {
		t.Errorf("blamed the memory: %s", p.stderr)
	}
	suite := suiteOf(t, shortPingPong+" -o device --client-dev 1")
	gate := command(t, "--gpus 2 --exclusive", "shufflebench gate --floor 90%", suite)
	contains(t, gate.wait().stderr, "pairing whole launches", "exclusive mode", "pair 2")
}
