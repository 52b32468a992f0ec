package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

var commands = []string{"merge-bench", "sendrecv-bench", "shufflebench"}

// bin is the folder that built fills.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "shufflebench-docs-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", bin+"/", "../cmd/...").CombinedOutput()
})

// built returns the folder of the commands, which it builds once.
func built(t *testing.T) string {
	t.Helper()
	if output, err := build(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return bin
}

// word matches a word of a shell command, or an operator or comment that ends one.
var word = regexp.MustCompile(`#.*|\d?[<>]+|[|&;()\n]|(?:'[^']*'|"[^"]*"|\$\([^)]*\)+|[^\s'"<>|&;()])+`)

// invocations returns the block's calls of our commands, each from the command's
// name on, whatever launcher or path comes before it. A word that the shell would
// have to work out becomes 1.
func (b block) invocations() (calls [][]string) {
	var call []string
	for _, w := range word.FindAllString(strings.ReplaceAll(b.script, "\\\n", " ")+"\n", -1) {
		switch {
		case strings.ContainsAny(w[:1], "#|&;()\n") || strings.HasSuffix(w, ">") || w == "<":
			if len(call) > 1 {
				calls = append(calls, call)
			}
			call = nil
		case call != nil && strings.Contains(w, "$"):
			call = append(call, "1")
		case call != nil:
			call = append(call, strings.NewReplacer(`'`, "", `"`, "").Replace(w))
		case slices.Contains(commands, filepath.Base(w)) && !strings.Contains(w, "://"):
			call = []string{filepath.Base(w)}
		}
	}
	return calls
}

func TestInvocationsAreFoundInScripts(t *testing.T) {
	b := block{script: "cd shufflebench\nA=1 mpirun -n 2 ./merge-bench --left 'a b' \\\n --node-idx $((i+1)) 2>log & # merge-bench -x\n" +
		"go run ./cmd/shufflebench report x | less"}
	want := [][]string{{"merge-bench", "--left", "a b", "--node-idx", "1"}, {"shufflebench", "report", "x"}}
	if got := b.invocations(); !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q", got)
	}
}

// With --version, a command reads its other flags and stops.
func TestExamplesUseRealFlags(t *testing.T) {
	checked := 0
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			for _, call := range b.invocations() {
				checked++
				if output, err := exec.Command(filepath.Join(built(t), call[0]), append(call[1:], "--version")...).CombinedOutput(); err != nil {
					t.Errorf("%s:%d: %q: %s", p.path, b.line, call, output)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no examples found")
	}
}

func TestEveryFlagOfABenchmarkIsInTheManual(t *testing.T) {
	var all string
	for _, p := range manual(t) {
		all += p.prose
		for _, b := range p.blocks {
			all += b.script + "\n"
		}
	}
	for _, name := range []string{"merge-bench", "sendrecv-bench"} {
		help, err := exec.Command(filepath.Join(built(t), name), "--help").Output()
		flags := regexp.MustCompile(`(?m)^  (?:-\w,|   ) (--[a-z-]+)`).FindAllSubmatch(help, -1)
		if err != nil || len(flags) == 0 {
			t.Fatalf("%s --help: %v\n%s", name, err, help)
		}
		for _, flag := range flags {
			if !regexp.MustCompile(strings.ReplaceAll(string(flag[1]), "-", "[-_]") + `[^a-z-]`).MatchString(all) {
				t.Errorf("no page mentions %s of %s", flag[1], name)
			}
		}
	}
}
