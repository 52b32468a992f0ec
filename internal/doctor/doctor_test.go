package doctor

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/fault"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

func TestMain(m *testing.M) {
	launch.Worker(Work)
	os.Setenv("UCX_NET_DEVICES", "lo")
	os.Setenv("NCCL_SOCKET_IFNAME", "lo")
	os.Exit(m.Run())
}

func examine(t *testing.T, status int, lines ...string) {
	t.Helper()
	var report bytes.Buffer
	if err := Examine(t.Context(), &report, time.Minute); exit.Status(err) != status {
		t.Errorf("want status %d, got %v", status, err)
	}
	for _, line := range lines {
		if !regexp.MustCompile(strings.ReplaceAll(line, " ", `\s+`)).Match(report.Bytes()) {
			t.Errorf("no line matches %q", line)
		}
	}
	t.Log("\n", &report)
}

func TestTheBuiltInTransportsAreTried(t *testing.T) {
	examine(t, exit.Done, "ok ipc, host verified both ways over host memory", "ok tcp, host verified both ways over loopback",
		"driver", "UCX", "NCCL", "ok shared memory", "open files", "load", `lo \(127.0.0.1\)`)
}

func TestGPUBuffersAreTried(t *testing.T) {
	cudatest.Require(t)
	examine(t, exit.Done, "ok driver", "ok GPU 0", "ran a kernel", "peer access",
		"ok ipc, GPU verified", "ok tcp, GPU verified")
}

func TestAFailureNamesTheSettingThatCausedIt(t *testing.T) {
	if f := examineUCX(); f.status == absent && os.Getenv("CI") == "" {
		t.Skip(f.detail)
	}
	t.Setenv("UCX_TLS", "self")
	examine(t, exit.RunFailed, "ok tcp, host", "FAILED ucx, host", "fix: check or unset .*UCX_TLS=self")
}

func TestATrialNoticesDamage(t *testing.T) {
	groups, err := group.Local(2, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	var ranks sync.WaitGroup
	for _, g := range groups {
		defer g.Close()
		pool, err := memory.NewPool(memory.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer pool.Close()
		ranks.Go(func() {
			link, err := transport.Open(g, transport.Options{Name: transport.TCP})
			if err == nil {
				defer link.Close()
				err = trial{Workers: 2}.swap(g.Rank(), fault.Wrap(link, fault.Fault{Kind: fault.Flip}), pool, 1000)
				_, _ = g.Barrier()
			}
			if !strings.Contains(fmt.Sprint(err), "arrived damaged") {
				t.Errorf("rank %d: %v", g.Rank(), err)
			}
		})
	}
	ranks.Wait()
}

func TestAKernelsWrongAnswerIsNoticed(t *testing.T) {
	answers := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, 9), 16)
	if err := checkSquares(answers, 3); err != nil {
		t.Error(err)
	}
	answers[15] = 1
	if err := checkSquares(answers, 3); !strings.Contains(fmt.Sprint(err), "thread 1") {
		t.Errorf("got %v", err)
	}
}

func TestTightSettingsGetAWarningAndACure(t *testing.T) {
	tight := func(int) uint64 { return 1024 }
	roomy := func(int) uint64 { return unix.RLIM_INFINITY }
	// CPU 0 is idle, a hypervisor has half of CPU 1, and the first line is their sum.
	const before, after = "cpu  0 0 0 0 0 0 0 0 0 0\n", "cpu  0 0 0 45 0 0 0 15 0 0\n" +
		"cpu0 0 0 0 30 0 0 0 0 0 0\ncpu1 0 0 0 15 0 0 0 15 0 0\nintr 1 2 3\n"
	for _, c := range []struct {
		bad, good finding
		fix       string
	}{
		{examineDevShm(64 << 20), examineDevShm(1 << 30), "--shm-size"},
		{examinePtrace("3"), examinePtrace("1"), "ptrace_scope"},
		{examineCPUs([]int{0, 1, 2, 3}, 2), examineCPUs([]int{0, 1}, 2), "--cpuset-cpus"},
		{examineLoad(before, after, []int{1}), examineLoad(before, after, []int{0}), "taskset"},
		{examineLimits(tight, false)[0], examineLimits(roomy, false)[0], "ulimit -n"},
		{examineLimits(tight, true)[2], examineLimits(tight, false)[2], "ulimit -l"},
		{examineLimits(tight, false)[4], examineLimits(roomy, false)[4], "ulimit -f"},
	} {
		if c.bad.status != warning || !strings.Contains(c.bad.fix, c.fix) || c.good.status != fine || c.good.fix != "" {
			t.Errorf("want a warning with %q, then none:\n%v%v", c.fix, c.bad, c.good)
		}
	}
}
