//go:build long

package docs

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// preamble stops a script at its first failure. The commands are built already,
// so of the go tool it keeps only what `go run ./cmd/NAME` does.
const preamble = `set -eo pipefail
go() { if [[ $1 == run ]]; then "${2##*/}" "${@:3}"; fi; }
`

// A page's examples run from top to bottom in one folder, which starts with
// copies of ci/ and results/.
func TestExamplesRun(t *testing.T) {
	path := built(t) + string(os.PathListSeparator) + os.Getenv("PATH")
	for _, p := range manual(t) {
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			folder := t.TempDir()
			for _, name := range []string{"ci", "results"} {
				if err := os.CopyFS(filepath.Join(folder, name), os.DirFS("../"+name)); err != nil {
					t.Fatal(err)
				}
			}
			for _, b := range p.blocks {
				if b.notRun || len(b.invocations()) == 0 {
					continue
				}
				ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
				script := exec.CommandContext(ctx, "bash", "-c", preamble+b.script)
				script.Dir, script.Env, script.WaitDelay = folder, append(os.Environ(), "PATH="+path), 10*time.Second
				script.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
				script.Cancel = func() error { return syscall.Kill(-script.Process.Pid, syscall.SIGKILL) }
				output, err := script.CombinedOutput()
				cancel()
				if err != nil && strings.Contains(string(output), "UCX is not installed") && os.Getenv("CI") != "true" {
					t.Skipf("%s:%d needs UCX", p.path, b.line)
				} else if err != nil {
					t.Fatalf("%s:%d: %v\n%s\n%s", p.path, b.line, err, b.script, output)
				}
			}
		})
	}
}
