package suite

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/report"
)

func load(t *testing.T, text string) (*Suite, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.toml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestAxesMultiplyAndListsAreNamed(t *testing.T) {
	const text = `
[[case]]
benchmark = "merge"
workers = [1, 2]
total-rows = 1e6
keys = ["zipf:1.0"]
engine = "polars"
args = "--left 'a b' --iter 3"

[[case]]
name = "sweep"
benchmark = "sendrecv"
transport = "tcp"
sizes = [8, "1MiB"]
args = ["--n-iter", 5]
`
	want := []string{
		"merge/workers=1/keys=zipf:1.0|merge-bench|--num-workers|1|--chunk-size|1000000|--keys|zipf:1.0|--engine|polars|--left|a b|--iter|3",
		"merge/workers=2/keys=zipf:1.0|merge-bench|--num-workers|2|--chunk-size|500000|--keys|zipf:1.0|--engine|polars|--left|a b|--iter|3",
		"sweep|sendrecv-bench|--transport|tcp|--n-bytes|8,1MiB|--n-iter|5",
	}
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		s, err := load(t, saved)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, c := range s.Cases {
			got = append(got, c.Name+"|"+strings.Join(s.Command(c, &Side{}), "|"))
		}
		if !slices.Equal(got, want) || s.Launches != 10 {
			t.Errorf("%d launches of %q", s.Launches, got)
		}
	}
}

func TestVariablesAreAxesAndLimitsAreRead(t *testing.T) {
	s, err := load(t, `
launcher = "srun"
[[case]]
benchmark = "merge"
env = { UCX_TLS = ["sm", "tcp"], UCX_RNDV_THRESH = 8192, MY_TOKEN = "s3cret" }
floor = "2%"
max-time = "1.5 ms"
min-bandwidth = "2 GiB/s"
`)
	if err != nil {
		t.Fatal(err)
	}
	side := &Side{Env: map[string]string{"UCX_RNDV_THRESH": "0"}, Args: []string{"--iter", "3"}}
	for i, tls := range []string{"sm", "tcp"} {
		c, want := s.Cases[i], "srun env UCX_RNDV_THRESH=0 UCX_TLS="+tls+" merge-bench --iter 3 --server-file server.json"
		if got := strings.Join(s.Command(c, side), " "); got != want || c.Name != "merge/UCX_TLS="+tls {
			t.Errorf("%s: %s", c.Name, got)
		}
		if c.Limits != (report.Limits{Floor: 0.02, MaxNS: 1_500_000, MinBandwidth: 2 << 30}) || c.Env["MY_TOKEN"] != "s3cret" {
			t.Errorf("got %+v", c)
		}
	}
}

func TestAnyFlagIsAnAxis(t *testing.T) {
	const flags = "flags = { shuffle-only = [true, false], right-chunk-size = 0, frac-match = [0.1, 1] }"
	want := []string{
		"merge/workers=2/frac-match=0.1/shuffle-only=true: --num-workers 2 --frac-match=0.1 --right-chunk-size=0 --shuffle-only=true",
		"merge/workers=2/frac-match=0.1/shuffle-only=false: --num-workers 2 --frac-match=0.1 --right-chunk-size=0 --shuffle-only=false",
		"merge/workers=2/frac-match=1/shuffle-only=true: --num-workers 2 --frac-match=1 --right-chunk-size=0 --shuffle-only=true",
		"merge/workers=2/frac-match=1/shuffle-only=false: --num-workers 2 --frac-match=1 --right-chunk-size=0 --shuffle-only=false",
	}
	for _, text := range []string{
		"[[case]]\nbenchmark = 'merge'\n" + flags + "\nworkers = [2]",
		"[[Case]]\nbenchmark = 'merge'\n" + flags + "\nWorkers = [2]",
		"case = [{ benchmark = 'merge', " + flags + ", workers = [2] }]",
	} {
		s, err := load(t, text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		var got []string
		for _, c := range s.Cases {
			got = append(got, c.Name+": "+strings.Join(c.Args, " "))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const merge = "[[case]]\nbenchmark = 'merge'\n"
	for text, want := range map[string]string{
		merge + "\nwokers = 2":           `s.toml:4: unknown key "wokers"; a case's keys are name, benchmark`,
		"lunches = 3\n" + merge:          `s.toml:1: unknown key "lunches"; a suite's keys are launches`,
		"[[cases]]\nbenchmark = 'merge'": `s.toml:1: unknown key "cases"`,
		merge + "launches = 3":           `s.toml:3: unknown key "launches"`,
		merge + "rows = [1,":             "s.toml:3: ",
		"launches = 'ten'\n" + merge:     "s.toml:1: cannot decode TOML string into",
		"launches = 0\n" + merge:         "at least 1",
		"launch-limit = '5'\n" + merge:   "positive duration",
		"":                               "no cases",
		"[[case]]\nbenchmark = 'join'":   `case 1: benchmark is "join"`,
		merge + merge:                    `case 2 gives the name "merge", which case 1`,
		merge + "workers = []":           "workers: the list is empty",
		merge + "workers = [2, 0]":       `workers: "0": want a whole number`,
		merge + "rows = 1.5":             `rows: "1.5": want a whole number`,
		merge + "keys = true":            "keys: true is not text or a number",
		merge + "no-header = 'x'":        "want true or false",
		merge + strings.ReplaceAll("rows = L\nkeys = L\nhow = L", "L", "["+strings.Repeat("1,", 230)+"]"): "12,167,000 cases, and the limit is 100,000",
		merge + "sizes = 8":                     "sizes is for sendrecv",
		merge + "pattern = 'stream'":            "pattern is for sendrecv",
		merge + "total-rows = 10":               "set workers too",
		merge + "total-rows = 10\nworkers = 3":  "such as 12",
		merge + "total-rows = 10\nrows = 3":     "not both",
		merge + "args = '--iter 3; echo other'": "cannot split",

		merge + "env = { 'A B' = 1 }":                       `env: "A B" is not the name of a variable`,
		merge + "env = { A = true }":                        "A: true is not text or a number",
		merge + "env = 'A=1'":                               "s.toml:3: ",
		merge + "env = { MY_TOKEN = ['a', 'b'] }":           "looks like a secret",
		merge + "floor = 5":                                 "floor is 5; want a positive percentage",
		merge + "max-time = 7":                              "max-time is 7; want a positive time with its unit",
		merge + "min-bandwidth = '100Gb/s'":                 "divide bits by 8",
		merge + "min-bandwidth = 20":                        "with a capital B",
		merge + "min-bandwidth = '1GB/s'\nworkers = [1, 2]": "one worker sends nothing",

		"workers = 2\n" + merge:                           `s.toml:1: unknown key "workers"; a suite's keys`,
		merge + "flags = { json = 'x' }":                  "flags: json cannot be given here: the suite sets it",
		merge + "flags = { num_workers = 2 }":             "use the key workers",
		merge + "flags = { --seed = 1 }":                  "without the dashes",
		merge + "flags = { seed = [] }":                   "seed: the list is empty",
		merge + "flags = { chunk-size = 1 }\nrows = 2":    "flags: --chunk-size is given twice",
		merge + "flags = { seed = 1 }\nargs = '--seed=2'": "--seed is given twice",
		merge + "flags = { left-on = 1, left_on = 2 }":    "--left-on is given twice",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "suite.file") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestOnlyALauncherOfRanksGetsAServerFile(t *testing.T) {
	c := Case{Benchmark: "merge", Workers: 8}
	for launcher, want := range map[string]string{
		"mpirun -n {workers}":    "mpirun -n 8 merge-bench --server-file server.json",
		"/usr/bin/srun":          "/usr/bin/srun merge-bench --server-file server.json",
		"own --ntasks={workers}": "own --ntasks=8 merge-bench --server-file server.json",
		"taskset -c 0":           "taskset -c 0 merge-bench",
	} {
		s := Suite{Launcher: strings.Fields(launcher)}
		if got := strings.Join(s.Command(c, &Side{}), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTimeLeftFollowsEachCasesOwnPace(t *testing.T) {
	step := progress([]*job{{done: 2, left: 8, spent: 2 * time.Second}, {done: 1, left: 9, spent: 10 * time.Second}, {left: 10}})
	if want := (8 + 90 + 40) * time.Second; step.Left != want || step.Done != 3 || step.Total != 30 {
		t.Errorf("got %+v, want %v left", step, want)
	}
}

func TestShippedSuitesLoad(t *testing.T) {
	for _, name := range []string{"smoke", "cpu", "gpu", "ucx", "engines", "engines-gpu", "variants"} {
		if _, err := Load("../../ci/suites/" + name + ".toml"); err != nil {
			t.Error(err)
		}
	}
}

func TestTheVariantsSuiteHasEveryCombinationAndEnoughLaunches(t *testing.T) {
	s, err := Load("../../ci/suites/variants.toml")
	if err != nil {
		t.Fatal(err)
	}
	if len(s.Cases) != 2*8 || s.Launches < 6 {
		t.Fatalf("%d cases of %d launches", len(s.Cases), s.Launches)
	}
	if got, want := s.Cases[5].Name, "equal/batches=4/bloom-filter=false/compress=true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, c := range s.Cases {
		args := strings.Join(c.Args, " ") + " "
		for part, flag := range map[string]string{
			"/batches=4": "--batches 4 ", "/bloom-filter=true": "--bloom-filter --", "/compress=true": "--compress --",
		} {
			if strings.Contains(c.Name, part) != strings.Contains(args, flag) || strings.Contains(args, "false") {
				t.Errorf("%s runs with %s", c.Name, args)
			}
		}
	}
}
