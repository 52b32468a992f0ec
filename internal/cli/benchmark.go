package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// Benchmark is a benchmark command: the flags that both have, and the
// coordinator's side of a run.
//
// A command defines its own flags, then calls CommonFlags, Parse and Launch.
type Benchmark struct {
	*Flags
	// Settings is for the workers, and complete after Parse.
	Settings harness.Settings
	Timeout  time.Duration
	Print    report.PrintOptions
	// HidePairs leaves the table of pairs out of the printed report.
	HidePairs bool
	// Paths holds what the run reads and writes. A command adds its own before it launches.
	Paths Paths

	json           string
	trace          traceOutput
	workers        int
	everyGPU       bool     // --hosts is to ask each host for its GPUs
	launcher       []string // such as mpirun -n 8
	stdout, stderr io.Writer
}

// NewBenchmark returns the command called name, with no flags yet.
func NewBenchmark(name, about string, stdout, stderr io.Writer) *Benchmark {
	return &Benchmark{
		Flags:    NewFlags(name, about),
		Settings: harness.Settings{Transport: transport.Auto},
		Timeout:  time.Minute,
		workers:  2,
		stdout:   stdout,
		stderr:   stderr,
	}
}

// PlacementFlags defines --devs, --chunks-per-dev, --num-workers and --type.
func (b *Benchmark) PlacementFlags(p *harness.Placement) {
	p.Type = harness.Auto
	b.Section("Workers")
	b.Choice(&p.Type, "type", "t", "`TYPE` of memory and engine: gpu, cpu, or auto for a GPU if there is one",
		harness.Auto, harness.GPU, harness.CPU).NoParam()
	b.List(&p.Devices, "devs", "d",
		"comma-separated `LIST` of GPUs, by index or UUID; workers take them in turn").NoParam()
	b.Between(&p.PerDevice, "chunks-per-dev", "", 1, harness.MaxWorkers,
		"`N` workers on each GPU; without --devs, on GPU 0 or on the CPU").NoParam()
	b.Between(&p.Workers, "num-workers", "", 1, harness.MaxWorkers,
		"`W` workers in the whole job (default: one for each visible GPU, at least 2)").NoParam()
}

// CommonFlags defines the flags of both benchmarks.
func (b *Benchmark) CommonFlags() {
	s := &b.Settings
	overUCX := func(*report.Run) bool { return s.Transport == transport.UCX }
	b.Section("Transport")
	b.Choice(&s.Transport, "transport", "",
		"`NAME` of the transport: ipc, tcp, ucx, nccl, or auto to choose for each pair",
		transport.Auto, transport.IPC, transport.TCP, transport.UCX, transport.NCCL).NoParam()
	b.Alias("protocol", "transport")
	b.Text(&s.UCX.NetDevices, "net-devices", "", "`LIST` of network devices for UCX, as in UCX_NET_DEVICES")
	b.Switch(&s.UCX.ActiveMessages, "enable-am", "", "use UCX's active messages in place of tag matching").When(overUCX)
	b.Switch(&s.UCX.ErrorHandling, "error-handling", "",
		"have UCX report a failed peer, which rules out some of its lanes").When(overUCX)
	Value(b.Flags, &s.UCX.ErrorHandling, "no-error-handling", "", "", "the opposite, and the default",
		func(text string) (bool, error) {
			off, err := strconv.ParseBool(text)
			return !off, err
		}).NoParam()
	b.Lookup("no-error-handling").NoOptDefVal = "true"
	b.Duration(&b.Timeout, "timeout", "", "longest `DURATION` to wait with no progress").NoParam()

	b.Section("Memory pool")
	b.Size(&s.InitialPool, "rmm-init-pool-size", "",
		"first `SIZE` of each worker's pool, which may grow (default: what the job needs)").NoParam()
	b.Alias("rmm-pool-size", "rmm-init-pool-size")
	b.Size(&s.MaximumPool, "rmm-maximum-pool-size", "", "`SIZE` past which a worker's pool does not grow").NoParam()
	b.Switch(&s.NoPool, "disable-rmm-pool", "", "allocate every buffer by itself, so that sanitizers see overruns")
	b.Switch(&s.IgnoreFreeMemory, "ignore-free-memory", "",
		"go ahead when the host or a GPU reports too little free memory, "+
			"as Grace does with a full page cache").NoParam()
	b.Newer("ignore-free-memory")

	b.Section("Results")
	b.ResultFile(&b.json, "json", "write the result `FILE`; - is standard output, in place of the report")
	b.traceFlags()
	b.Switch(&b.Print.Markdown, "markdown", "", "print the report as Markdown").NoParam()
	b.Text(&s.Profile, "profile", "", "write a pprof profile of each worker's timed part to `FILE`.RANK").NoParam()
	b.Switch(&s.CUDAProfile, "cuda-profile", "", "start and stop the CUDA profiler around the timed part").NoParam()

	b.Ignore("collect-garbage", false, "buffers come from a pool, not from a garbage collector")
	b.Ignore("report-gil-contention", false, "there is no interpreter lock")
	b.Ignore("asyncio-wait", false, "there is no event loop")
	b.Ignore("progress-mode", true, "a worker drives its transport while it waits")
}

// Parse reads the command line, and refuses common flags that contradict each other.
func (b *Benchmark) Parse(args []string) error {
	if err := b.Flags.Parse(args, b.stdout, b.stderr); err != nil {
		return err
	}
	s := &b.Settings
	ucxFlag := b.FirstGiven("net-devices", "enable-am", "error-handling", "no-error-handling")
	if s.Transport == transport.Auto && (ucxFlag != "" || os.Getenv("UCX_TLS") != "") {
		s.Transport = transport.UCX
	}
	// Turning it off asks nothing of another transport, and scripts pass it to every backend.
	if s.Transport != transport.UCX && !s.UCX.ErrorHandling && strings.HasSuffix(ucxFlag, "error-handling") {
		fmt.Fprintf(b.stderr, "%s: --no-error-handling has no effect: it is a UCX setting, and the transport is %s\n",
			b.Name(), s.Transport)
		ucxFlag = ""
	}
	switch {
	case ucxFlag != "" && s.Transport != transport.UCX:
		return exit.Errorf(exit.BadInput, "--%s is a UCX setting, but the transport is %s; drop one of them",
			ucxFlag, s.Transport)
	case s.NoPool && s.InitialPool > 0:
		return exit.Errorf(exit.BadInput,
			"--rmm-init-pool-size sizes the pool that --disable-rmm-pool turns off; drop one of them")
	case s.MaximumPool > 0 && s.InitialPool > s.MaximumPool:
		return exit.Errorf(exit.BadInput, "--rmm-init-pool-size (%s) is more than --rmm-maximum-pool-size (%s)",
			harness.FormatBytes(s.InitialPool), harness.FormatBytes(s.MaximumPool))
	case b.json == "-" && b.Print.Markdown:
		return exit.Errorf(exit.BadInput, "--json - and --markdown both want standard output; give --json a file")
	}
	return b.settleTrace()
}

// NoEffect prints one line, with the reason, if any of the flags was given.
func (b *Benchmark) NoEffect(reason string, flags ...string) {
	if flag := b.FirstGiven(flags...); flag != "" {
		fmt.Fprintf(b.stderr, "%s: --%s has no effect: %s\n", b.Name(), flag, reason)
	}
}

// checkOverlap refuses a run that would write over what it reads, or over its own results.
func (b *Benchmark) checkOverlap() error {
	if info, err := os.Stdout.Stat(); err == nil && info.Mode().IsRegular() {
		redirected := b.Paths
		redirected.Write("the redirection of", "/dev/stdout")
		if err := redirected.Check(); err != nil {
			return err
		}
	}
	paths := b.Paths
	paths.Write("--json", b.json)
	paths.WriteProfiles(b.Settings.Profile, b.workers)
	if flag := b.Lookup("server-file"); flag != nil {
		paths.Write("--server-file", flag.Value.String())
	}
	return paths.Check()
}

// checkPaths also refuses result files that could not be written after the run.
func (b *Benchmark) checkPaths() error {
	if err := b.checkOverlap(); err != nil {
		return err
	}
	files := []use{{role: "--json", path: b.json}, {role: "--trace", path: b.trace.path}}
	if b.Settings.Profile != "" {
		files = append(files, use{role: "--profile", path: harness.ProfilePath(b.Settings.Profile, 0)})
	}
	for _, file := range files {
		if file.path == "" || file.path == "-" {
			continue
		}
		if err := report.CheckWritable(file.path); err != nil {
			return exit.Errorf(exit.BadInput, "%s: %w", file.role, err)
		}
	}
	return nil
}
