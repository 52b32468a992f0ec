package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/workload/sendrecv"
	"github.com/shufflebench/shufflebench/report"
)

const about = `
Times messages between processes, in host or GPU memory, and checks every one.

  sendrecv-bench                                    10 MB there and back, in host memory
  sendrecv-bench -n 8:1GiB --reuse-alloc            latency and bandwidth against size
  sendrecv-bench -o rmm -d 0 -e 1 --reuse-alloc     from one GPU to another
  sendrecv-bench --pattern matrix --devs 0,1,2,3    every link, with the slow ones marked
  sendrecv-bench --traffic merge.json               that merge's exchange, without its computing
`

// defaultBudget ends a size's iterations early unless their number was given.
const defaultBudget = 2 * time.Second

// options are the command's flags.
type options struct {
	*cli.Benchmark
	cluster *cli.ClusterFlags
	stderr  io.Writer

	spec                   sendrecv.Spec
	traffic                trafficFile
	backend                string // the transport that --backend means
	serverOnly, clientOnly bool
	port                   int
	noDetails              bool
}

func newOptions(stdout, stderr io.Writer) *options {
	o := &options{Benchmark: cli.NewBenchmark(name, about, stdout, stderr), stderr: stderr}
	o.spec = sendrecv.Spec{
		Pattern: sendrecv.PingPong, Sizes: []int64{10_000_000}, Buffers: 1, Memory: sendrecv.Host,
		Warmup: harness.StopRule{Iterations: 10, Budget: defaultBudget},
		Timed:  harness.StopRule{Iterations: 1000, Budget: defaultBudget},
	}
	o.workloadFlags()
	o.placementFlags()

	o.Section("Two hosts")
	o.Switch(&o.serverOnly, "server-only", "",
		"wait for one client, which chooses the workload; listen on --server-address, or on every interface").NoParam()
	o.Switch(&o.clientOnly, "client-only", "", "run against the server at --server-address and --port").NoParam()
	o.Between(&o.port, "port", "p", 0, 65535, "the server's `PORT` (default: a free one, which it prints)").NoParam()
	o.cluster = o.ClusterFlags()

	o.CommonFlags()
	o.Switch(&o.Print.Iterations, "verbose", "v", "add a row for each iteration to the report").NoParam()
	o.Switch(&o.noDetails, "no-detailed-report", "", "leave those rows out, which is the default").NoParam()
	return o
}

func (o *options) workloadFlags() {
	s := &o.spec
	o.Section("Workload")
	o.Choice(&s.Pattern, "pattern", "",
		"`NAME` of the pattern: pingpong, stream, bidirectional, alltoall, or matrix for each pair in turn",
		sendrecv.Patterns...).NoParam()
	cli.Value(o.Flags, &s.Sizes, "n-bytes", "n", "10 Mb",
		"`SIZES` of a buffer: one, a comma-separated list, or a doubling range such as 8:1GiB", parseSizes).NoParam()
	o.Count(&s.Buffers, "n-buffers", "x", 1, "`N` buffers of that size in each message").Always()
	o.Text(&o.traffic.path, "traffic", "", "an all-to-all with the bytes in `FILE` for each pair: a square CSV "+
		"with no header, a row for each sender, or a merge's result file, whose exchange it replays").
		As(func() string { return o.traffic.digest })
	o.Newer("traffic")
	o.Count(&s.Timed.Iterations, "n-iter", "", 1,
		"`N` timed iterations for each size; without this flag they end after 2 s").NoParam()
	o.Count(&s.Warmup.Iterations, "n-warmup-iter", "", 0,
		"`N` untimed iterations before them; without this flag they end after 2 s").NoParam()
	o.Switch(&s.Pipelined, "delay-progress", "",
		"keep several messages in flight in pingpong and alltoall, as the other patterns do").NoParam()
	o.Count(&s.Window, "max-outstanding", "", 1,
		"`N` messages in flight to a peer (default 32, or as many as make 1 GiB)").
		As(func() string { return fmt.Sprint(cmp.Or(s.Window, sendrecv.DefaultWindow)) }).
		When(func(*report.Run) bool { return s.Windowed() })
	cli.Value(o.Flags, &o.backend, "backend", "l", "", "ucx-py's `NAME` for a transport: ucp-async, ucp-core, "+
		"ucxx-async and ucxx-core mean ucx; tornado, asyncio and socket mean tcp",
		func(text string) (string, error) {
			transport, err := lookUp(backends, text)
			if !o.Changed("transport") {
				o.Settings.Transport = transport
			}
			return transport, err
		}).NoParam()

	o.Section("Buffers")
	cli.Value(o.Flags, &s.Memory, "object-type", "o", sendrecv.Host,
		"`TYPE` of buffer: host (also numpy); pool (also cupy, rmm) for pooled GPU memory; "+
			"device for a driver allocation each",
		func(text string) (string, error) { return lookUp(objectTypes, text) }).Always()
	o.Switch(&s.Reuse, "reuse-alloc", "",
		"allocate receive buffers once, not inside the timing of every iteration").Always()
	o.Switch(&s.Managed, "rmm-managed-memory", "", "use CUDA managed memory, never more than the GPU has free").
		When(func(*report.Run) bool { return s.Memory != sendrecv.Host })
}

func (o *options) placementFlags() {
	server, client, p := &o.spec.Sides[sendrecv.Server], &o.spec.Sides[sendrecv.Client], &o.spec.Placement
	o.Section("Workers of pingpong, stream and bidirectional")
	o.Text(&server.GPU, "server-dev", "d", "the server's `GPU`, by index or UUID (default 0)").NoParam()
	o.Text(&client.GPU, "client-dev", "e", "the client's `GPU` (default 0)").NoParam()
	cli.Value(o.Flags, &server.CPUs, "server-cpu-affinity", "b", "",
		"pin the server to `CPUS`, as in 3 or 0-3,8; -1 pins nothing", parseCPUs).NoParam()
	cli.Value(o.Flags, &client.CPUs, "client-cpu-affinity", "c", "", "pin the client to `CPUS`", parseCPUs).NoParam()

	o.Section("Workers of alltoall and matrix")
	o.Between(&p.Workers, "num-workers", "", 2, harness.MaxWorkers,
		"`W` workers in the whole job (default: one for each GPU in use, at least 2)").NoParam()
	o.List(&p.Devices, "devs", "",
		"comma-separated `LIST` of GPUs, which workers take in turn; makes pool the default object type").NoParam()
	o.Between(&p.PerDevice, "chunks-per-dev", "", 1, harness.MaxWorkers,
		"`N` workers on each GPU, or on each host").NoParam()
}

// parse reads the command line and completes the spec.
func (o *options) parse(args []string) error {
	if err := o.Parse(args); err != nil {
		return err
	}
	s := &o.spec
	if o.Changed("devs") && !o.Changed("object-type") {
		s.Memory = sendrecv.Pool
	}
	if o.traffic.path != "" && !o.Changed("pattern") {
		s.Pattern = sendrecv.AllToAll
	}
	o.Paths.Read("--traffic", o.traffic.path)
	if err := cmp.Or(o.trafficContradiction(), o.contradiction()); err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	if o.Changed("n-iter") {
		s.Timed.Budget = 0
	}
	if o.Changed("n-warmup-iter") {
		s.Warmup.Budget = 0
	}
	o.Print.Iterations = o.Print.Iterations && !o.noDetails
	s.Settings, s.Placement.Type = o.Settings, harness.GPU
	if s.Memory == sendrecv.Host {
		s.Placement.Type = harness.CPU
	}
	if s.ForPair() { // the sides find their own GPUs
		s.Placement = harness.Placement{Type: harness.CPU, Workers: 2}
	}
	if !o.serverOnly {
		o.noticeIdleFlags()
	}
	return nil
}

// pairFlags are for the patterns with a server and a client.
var pairFlags = []string{
	"server-dev", "client-dev", "server-cpu-affinity", "client-cpu-affinity", "server-only", "client-only",
}

func (o *options) contradiction() error {
	s := &o.spec
	twoHosts := o.FirstGiven("server-only", "client-only")
	forPair := o.FirstGiven(pairFlags...)
	forMany := o.FirstGiven("devs", "chunks-per-dev")
	forCluster := o.FirstGiven("server", "server-file", "node-idx", "hosts", "print-commands-only", "listen-address",
		"interface")
	switch {
	case o.backend != "" && o.backend != o.Settings.Transport:
		return fmt.Errorf("--backend means the transport %s, but --transport is %s; drop one of them",
			o.backend, o.Lookup("transport").Value)
	case o.serverOnly && o.clientOnly:
		return errors.New("--server-only and --client-only are for two different commands; " +
			"leave both out to run the two sides here")
	case twoHosts != "" && forCluster != "":
		return fmt.Errorf("--%s does not go with --%s, whose two sides meet at --server-address and --port",
			forCluster, twoHosts)
	case !s.ForPair() && forPair != "":
		return fmt.Errorf("--%s is for a server and a client, but --pattern %s takes --num-workers and --devs, "+
			"and spans hosts with --hosts or a launcher", forPair, s.Pattern)
	case s.ForPair() && forMany != "":
		return fmt.Errorf("--%s is for the patterns alltoall and matrix; %s takes --server-dev and --client-dev",
			forMany, s.Pattern)
	case s.ForPair() && s.Placement.Workers > 2:
		return s.Validate(s.Placement.Workers)
	case s.Memory == sendrecv.Host && o.Changed("devs"):
		return errors.New("--devs names GPUs, but the object type is host memory; drop one of them")
	}
	return nil
}

// noticeIdleFlags points out flags that ucx-py accepts here too, to no effect.
func (o *options) noticeIdleFlags() {
	s := &o.spec
	if s.Memory == sendrecv.Host {
		o.NoEffect("the buffers are in host memory; add -o rmm for a GPU", "server-dev", "client-dev")
	}
	if s.Memory == sendrecv.Device {
		o.NoEffect("-o device uses no pool", "rmm-init-pool-size")
		s.Settings.InitialPool = 0
	}
	if !s.Windowed() {
		o.NoEffect(s.Pattern+" has one message in flight unless --delay-progress is given", "max-outstanding")
	}
	if !o.clientOnly {
		o.NoEffect("it is for --server-only and --client-only", "port")
	}
}
