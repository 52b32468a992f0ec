package cli

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/harness"
)

// parsed is a benchmark command that has read a command line and done no more.
type parsed struct {
	*Benchmark
	placement      harness.Placement
	status         int
	stdout, stderr strings.Builder
}

func parse(args ...string) *parsed {
	p := &parsed{}
	p.status = Run(context.Background(), "demo", func(_ context.Context, args []string, stdout, stderr io.Writer) error {
		p.Benchmark = NewBenchmark("demo", "Shows flags.", stdout, stderr)
		p.PlacementFlags(&p.placement)
		p.CommonFlags()
		if err := p.Parse(args); err != nil {
			return err
		}
		return p.checkPaths()
	}, args, &p.stdout, &p.stderr)
	return p
}

func TestEverySpellingReachesItsFlagAndIsRepeatedInFull(t *testing.T) {
	p := parse("--protocol=TCP", "--rmm_pool_size", "10 Mb", "--chunks", "1e1", "-d0, 1", "--markdown=false",
		"--cuda-profile", "--timeout", "90", "--progress-mode", "thread", "--json", "-")
	want := harness.Settings{Transport: "tcp", InitialPool: 1e7, CUDAProfile: true}
	if p.status != 0 || p.Settings != want || p.Timeout != 90*time.Second ||
		p.placement.PerDevice != 10 || !slices.Equal(p.placement.Devices, []string{"0", "1"}) {
		t.Errorf("status %d, %+v, %+v, %v: %s", p.status, p.Settings, p.placement, p.Timeout, &p.stderr)
	}
	repeat := "--transport|TCP|--rmm-init-pool-size|10 Mb|--chunks-per-dev|1e1|--devs|0, 1|--markdown=false|--cuda-profile|--timeout|90"
	if got := strings.Join(p.Arguments("json"), "|"); got != repeat {
		t.Errorf("got  %s\nwant %s", got, repeat)
	}
}

func TestFlagsWithNoMeaningGetOneLineAndNoHelp(t *testing.T) {
	help := parse("--help")
	if help.status != 0 || !strings.Contains(help.stdout.String(), "--transport NAME") {
		t.Fatalf("status %d:\n%s", help.status, &help.stdout)
	}
	for _, line := range []string{"--collect-garbage", "--report-gil-contention", "--asyncio-wait", "--progress-mode polling"} {
		args := strings.Fields(line)
		p := parse(args...)
		if notice := p.stderr.String(); p.status != 0 || strings.Count(notice, "\n") != 1 || !strings.Contains(notice, args[0]+" has no effect") {
			t.Errorf("%s: status %d, %q", line, p.status, notice)
		}
		if strings.Contains(help.stdout.String(), args[0]) {
			t.Errorf("the help lists %s", args[0])
		}
	}
}

func TestUCXSettingsTurnAutoIntoUCX(t *testing.T) {
	for _, c := range []struct{ tls, line, want string }{
		{"", "", "auto"},
		{"tcp", "", "ucx"},
		{"tcp", "--transport ipc", "ipc"},
		{"", "--enable-am", "ucx"},
		{"", "--no-error-handling", "ucx"},
		{"", "--net-devices lo", "ucx"},
	} {
		t.Setenv("UCX_TLS", c.tls)
		if p := parse(strings.Fields(c.line)...); p.status != 0 || p.Settings.Transport != c.want {
			t.Errorf("UCX_TLS=%s %s: status %d, transport %s, want %s", c.tls, c.line, p.status, p.Settings.Transport, c.want)
		}
	}
	if parse("--error-handling", "--no-error-handling").Settings.UCX.ErrorHandling || !parse("--no-error-handling", "--error-handling").Settings.UCX.ErrorHandling {
		t.Error("the last of --error-handling and --no-error-handling does not win")
	}
}

func TestBadCommandLinesGetOneLineAndStatus2(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing", "file")
	for line, want := range map[string]string{
		"--transprot tcp":                 "did you mean --transport?",
		"--rmm 1":                         "could be --rmm-init-pool-size or --rmm-maximum-pool-size",
		"--zzz":                           "unknown flag --zzz; see --help",
		"-devs=0":                         "two dashes: --devs",
		"-z":                              "'z'",
		"--transport pigeon":              "want one of auto, ipc, tcp, ucx, nccl",
		"--num-workers 0":                 "at least 1",
		"--num-workers 1e6":               "at most 2048",
		"--num-workers":                   "needs an argument",
		"--devs 0,,1":                     "no empty item",
		"--timeout 0":                     "positive duration",
		"--json=":                         "must not be empty",
		"stray":                           `unexpected argument "stray"`,
		"--transport tcp --enable-am":     "--enable-am is a UCX setting",
		"--json - --markdown":             "both want standard output",
		"--json " + missing:               "--json",
		"--profile " + missing:            "--profile",
		"--disable-rmm-pool --rmm-pool 1": "drop one of them",
		"--rmm-pool-size 2GB --rmm-maximum-pool-size 1GB": "is more than",
	} {
		p := parse(strings.Fields(line)...)
		if message := p.stderr.String(); p.status != 2 || p.stdout.Len() > 0 || strings.Count(message, "\n") != 1 || !strings.Contains(message, want) {
			t.Errorf("%s: status %d, %q; want %q", line, p.status, message, want)
		}
	}
}

func TestVersionNamesCommitAndBuildTags(t *testing.T) {
	p := parse("--version")
	if out := p.stdout.String(); p.status != 0 || !strings.HasPrefix(out, "demo ") || !strings.Contains(out, "commit") || !strings.Contains(out, "build tags") {
		t.Errorf("status %d, %q", p.status, out)
	}
}
