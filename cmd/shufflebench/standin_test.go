package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/turns"
	"github.com/shufflebench/shufflebench/report"
)

// The tests of run and gate launch this test binary, linked as merge-bench, in place
// of the benchmark: its times are exact and it fails on request. internal/suite and
// ci/check run the real ones.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "merge-bench" {
		os.Exit(standIn(filepath.Dir(os.Args[0]), os.Args[1:]))
	}
	if filepath.Base(os.Args[0]) == name {
		main()
	}
	os.Exit(m.Run())
}

// standIn does what the last --keys says, and notes the launch in ../log. It is 20%
// slower, in the join, when its folder is called "slow" or SLOW is set. In the folder
// "old" it knows no turns.
func standIn(folder string, args []string) int {
	value := func(flag string) (last string) {
		for i, arg := range args {
			if arg == flag {
				last = args[i+1]
			}
		}
		return last
	}
	note := func(text string) {
		log, _ := os.OpenFile(filepath.Join(folder, "../log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		fmt.Fprintf(log, "%s:%s\n", filepath.Base(folder), text)
		log.Close()
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	keys := value("--keys")
	note(keys)
	switch keys {
	case "2", "3", "4":
		fmt.Fprintln(os.Stderr, "merge-bench: a notice\nmerge-bench: it broke\nthe launcher's own words")
		return int(keys[0] - '0')
	case "silent":
		return 0
	case "hang":
		<-stop
		note("stopped")
		return 130
	case "large", "exclusive": // only one can be alive
		lock, _ := os.Create(filepath.Join(folder, "../lock"))
		defer lock.Close()
		if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
			fmt.Fprintln(os.Stderr, map[string]string{"large": "merge-bench: not enough memory: 9 GiB needed", "exclusive": "no free slots"}[keys])
			return 4
		}
	}
	const iterations = 3
	if os.Getenv(turns.Variable) != "" && filepath.Base(folder) != "old" {
		if status := standInTurns(keys, iterations, note, stop); status != 0 {
			return status
		}
	}

	join := 5_000_000 + int64(os.Getpid()%1000)
	if filepath.Base(folder) == "slow" || os.Getenv("SLOW") != "" {
		join += 2_000_000
	}
	each := func(ns int64) []int64 { return slices.Repeat([]int64{ns}, iterations) }
	err := report.Write(value("--json"), []report.Run{{
		Benchmark: report.Merge, Type: "cpu", Transport: "ipc", Workers: 2, Verified: true, InputBytes: 1 << 20, Started: time.Now(),
		WallNS:   each(5_000_000 + join),
		Phases:   []report.Phase{{Name: "exchange", NS: each(5_000_000)}, {Name: "join", NS: each(join)}},
		Warnings: append(args, os.Getenv("RANKS")),
	}})
	if err != nil {
		return 4
	}
	return 0
}

// standInTurns notes the start and the end of each turn, and returns an exit status.
func standInTurns(keys string, iterations int64, note func(string), stop <-chan os.Signal) int {
	go func() {
		<-stop
		note("stopped")
		os.Exit(130)
	}()
	input := bufio.NewScanner(os.Stdin)
	input.Scan() // the greeting
	request := turns.Request{Left: iterations, Pace: time.Second, Waited: time.Second}
	if keys == "restless" {
		request.Spent = time.Second
	}
	for {
		fmt.Fprintln(os.Stderr, "[a launcher's prefix]", request)
		if !input.Scan() {
			return 4
		}
		switch {
		case request.Left == 0:
			return 0
		case keys == "crash":
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		case keys == "wrong":
			return 3
		case keys == "stuck":
			time.Sleep(time.Hour)
		}
		note("<")
		time.Sleep(time.Millisecond)
		note(">")
		request.Left--
	}
}

// workspace moves the test to a folder that holds the builds "fast", "slow" and
// "old", and s.toml with a case for each of keys.
func workspace(t *testing.T, top string, keys ...string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	for _, build := range []string{"fast", "slow", "old"} {
		if os.Mkdir(build, 0o755) != nil || os.Symlink(self, build+"/merge-bench") != nil {
			t.Fatal("cannot link the stand-in")
		}
	}
	writeFile(t, "s.toml", top+"\n[[case]]\nbenchmark = 'merge'\nworkers = 2\nkeys = ['"+strings.Join(keys, "', '")+"']\n")
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func launchLog() []string {
	text, _ := os.ReadFile("log")
	return strings.Fields(string(text))
}

// expectStatus runs a command line, split at spaces, and checks its exit status
// and that its two outputs together hold each of parts. It returns stdout.
func expectStatus(t *testing.T, ctx context.Context, line string, status int, parts ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	got := cli.Run(ctx, name, dispatch, strings.Fields(line), &stdout, &stderr)
	output := stdout.String() + stderr.String()
	if got != status {
		t.Errorf("%s: status %d, want %d:\n%s", line, got, status, output)
	}
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), part) {
			t.Errorf("%s: no %q in:\n%s", line, part, output)
		}
	}
	return stdout.String()
}

func stored(t *testing.T, path string) []report.Run {
	t.Helper()
	runs, err := report.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return runs
}
