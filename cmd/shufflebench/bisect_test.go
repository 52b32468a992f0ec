package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestBisectSkipsCommitsWithNoVerdict(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	script, err := filepath.Abs("../../ci/bisect.sh")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	if err := os.Symlink(script, "bisect.sh"); err != nil {
		t.Fatal(err)
	}
	writeFile(t, "gate.sh", "#!/bin/sh\nexit $1\n")
	for gate, want := range map[string]int{"0": 0, "1": 1, "2": 255, "3": 125, "4": 125, "5": 125, "130": 255, "HEAD~3": 255} {
		cmd := exec.Command("./bisect.sh", gate)
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("%s became %d, want %d: %s", gate, cmd.ProcessState.ExitCode(), want, output)
		}
	}
}
