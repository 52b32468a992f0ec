package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/internal/suite"
)

const module = "github.com/shufflebench/shufflebench"

// findPrograms returns the absolute folder that holds the benchmarks which the
// cases need: the one given, else this program's, else one on the PATH. Inside a
// checkout, as under "go run", it builds them into scratch sooner than take an
// installed build that may be older.
func findPrograms(
	ctx context.Context, given string, cases []suite.Case, scratch string, stderr io.Writer,
) (string, error) {
	if given != "" {
		folder, err := filepath.Abs(given)
		if program := lacks(folder, cases); err == nil && program != "" {
			err = fmt.Errorf("%s holds no program %s; build it there with: go build -o %s/ ./cmd/... (in a checkout)",
				given, program, given)
		}
		return folder, err
	}
	if self, err := os.Executable(); err == nil && lacks(filepath.Dir(self), cases) == "" {
		return filepath.Dir(self), nil
	}
	current, _ := exec.CommandContext(ctx, "go", "list", "-m").Output()
	if strings.TrimSpace(string(current)) == module {
		fmt.Fprintln(stderr, "building the benchmarks of this checkout")
		args := []string{"build", "-o", scratch + "/"}
		for _, b := range benchmarks.All {
			args = append(args, module+"/cmd/"+b.Program())
		}
		build := exec.CommandContext(ctx, "go", args...)
		build.Stderr = stderr
		if err := build.Run(); err != nil {
			return "", fmt.Errorf("building the benchmarks: %w", err)
		}
		return scratch, nil
	}
	if path, err := exec.LookPath(cases[0].Program()); err == nil && lacks(filepath.Dir(path), cases) == "" {
		return filepath.Dir(path), nil
	}
	return "", fmt.Errorf("%s are neither beside %s nor on the PATH; install them, or name their folder with --bin",
		benchmarks.Programs(), name)
}

// lacks returns a program that the cases need and folder does not hold, or "".
func lacks(folder string, cases []suite.Case) string {
	for _, c := range cases {
		if _, err := exec.LookPath(filepath.Join(folder, c.Program())); err != nil {
			return c.Program()
		}
	}
	return ""
}
