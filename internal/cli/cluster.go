package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/launch"
)

// ClusterFlags are the flags that spread a job over several machines.
type ClusterFlags struct {
	// ServerAddress is the text of --server-address.
	ServerAddress string

	benchmark *Benchmark
	server    bool
	node      int
	countGPUs bool
	cluster   launch.Cluster // the fields that flags set directly
}

// ClusterFlags defines them. -l is --listen-address unless it is taken already.
func (b *Benchmark) ClusterFlags() *ClusterFlags {
	f := &ClusterFlags{benchmark: b}
	c, listen := &f.cluster, "l"
	if b.ShorthandLookup(listen) != nil {
		listen = ""
	}
	b.Section("Several machines (see docs/reference/clusters.md)")
	b.Text(&c.ServerFile, "server-file", "",
		"`FILE` in which the coordinator publishes its address and the job's secret; "+
			"all that mpirun and srun need").NoParam()
	b.Text(&f.ServerAddress, "server-address", "s",
		"`ADDRESS` of the coordinator, as HOST:PORT; with no port, the address that a local run uses").NoParam()
	b.Switch(&f.server, "server", "", "run only the coordinator, for --num-workers workers").NoParam()
	b.Between(&f.node, "node-idx", "", 0, harness.MaxWorkers-1,
		"run only the workers of node `N`, counted from 0").NoParam()
	b.Between(&c.FirstRank, "first-rank", "", 0, harness.MaxWorkers-1,
		"`RANK` of this node's first worker, where nodes differ in size (default: "+
			"--node-idx times this node's workers)").NoParam()
	b.List(&c.Hosts, "hosts", "",
		"start over ssh: the first of `HOSTS` coordinates, and each of the others runs workers").NoParam()
	b.Switch(&c.PrintOnly, "print-commands-only", "", "print the command for each of --hosts, and stop").NoParam()
	b.Text(&c.Listen, "listen-address", listen,
		"`ADDRESS` on which the coordinator listens, as HOST or HOST:PORT (default: every interface, "+
			"a free port)").NoParam()
	b.Text(&c.Interface, "interface", "", "`NAME` of the network interface for the coordinator and for tcp (default: "+
		"the one that reaches the coordinator)").NoParam()
	b.Switch(&f.countGPUs, launch.CountFlag, "", "what --hosts asks of each host before it starts the job").NoParam()
	b.Lookup(launch.CountFlag).Hidden = true
	b.Newer("first-rank", launch.CountFlag)
	return f
}

// Job returns this process's part in the job, from the parsed flags and a
// launcher's variables. Its Workers counts the whole job. If its Cluster does
// not report, all that is left to do is [Benchmark.Follow].
func (f *ClusterFlags) Job(p harness.Placement) (launch.Job, error) {
	if f.countGPUs {
		gpus, err := p.GPUs()
		if err == nil {
			launch.TellGPUs(f.benchmark.stdout, len(gpus))
		}
		return launch.Job{}, cmp.Or(err, ErrAnswered)
	}
	c, err := f.resolve(p)
	if err != nil {
		return launch.Job{}, exit.Wrap(exit.BadInput, err)
	}
	if c.Local() {
		f.benchmark.workers, err = p.Local()
		return launch.Job{Workers: f.benchmark.workers, Cluster: c}, err
	}
	f.benchmark.workers = c.Workers
	c.Settings = f.benchmark.agreement(c.Reports())
	if c.Launcher.Name == "torchrun" { // two of its jobs may come to the same port
		c.Settings["torchrun job"] = c.Launcher.Job
	}
	return launch.Job{Workers: c.Workers, Cluster: c}, nil
}

func (f *ClusterFlags) resolve(p harness.Placement) (launch.Cluster, error) {
	b, c := f.benchmark, f.cluster
	if err := f.readAddresses(&c); err != nil {
		return c, err
	}
	launcher, err := launch.FindLauncher(os.Getenv)
	if err != nil {
		return c, err
	}
	c.Workers, c.Devices, c.PerNode = p.Workers, p.Devices, max(len(p.Devices), 1)*max(p.PerDevice, 1)
	meets := c.ServerFile != "" || len(c.Addresses) > 0
	manual := f.server || b.Changed("node-idx")
	if !meets && !manual {
		if meets, err = c.MeetUnder(launcher); err != nil {
			return c, err
		}
	}
	switch {
	case b.Changed("first-rank") && !b.Changed("node-idx"):
		err = errors.New("--first-rank places the workers of one node; give --node-idx too")
	case c.PrintOnly && len(c.Hosts) == 0:
		err = errors.New("--print-commands-only prints the commands for --hosts; give that too")
	case manual:
		err = f.manual(&c, meets)
	case launcher.Certain && launcher.Size > 1 && (!meets || len(c.Hosts) > 0):
		err = fmt.Errorf("this is rank %d of %d under %s, and each would run a job of its own; "+
			"give them all --server-file FILE on a shared file system, and no --hosts",
			launcher.Rank, launcher.Size, launcher.Name)
	case len(c.Hosts) > 0:
		err = f.overSSH(&c, p)
	case meets && launcher.Name != "":
		err = f.launched(&c, launcher)
	case meets:
		err = errors.New("--server-file and --server-address HOST:PORT are for a part of a job: " +
			"start it with mpirun or srun, or add --server or --node-idx")
	}
	return c, cmp.Or(err, checkSize(c.Workers))
}

func checkSize(workers int) error {
	if workers > harness.MaxWorkers {
		return exit.Errorf(exit.BadInput, "the job would have %d workers; the most is %d", workers, harness.MaxWorkers)
	}
	return nil
}

// readAddresses takes --server-address, which may list several addresses of one
// coordinator. With no port it is where to listen.
func (f *ClusterFlags) readAddresses(c *launch.Cluster) error {
	if _, _, err := net.SplitHostPort(f.ServerAddress); err != nil && !strings.Contains(f.ServerAddress, ",") {
		c.Listen = cmp.Or(c.Listen, f.ServerAddress)
		return nil //nolint:nilerr // The address has no port.
	}
	for address := range strings.SplitSeq(f.ServerAddress, ",") {
		_, port, _ := net.SplitHostPort(address)
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return fmt.Errorf("--server-address %q: want HOST:PORT, with a port from 1 to 65535", address)
		}
		c.Addresses = append(c.Addresses, address)
	}
	return nil
}

func (f *ClusterFlags) manual(c *launch.Cluster, meets bool) error {
	c.Role = launch.Node
	if !f.benchmark.Changed("first-rank") {
		c.FirstRank = f.node * c.PerNode
	}
	switch {
	case len(c.Hosts) > 0:
		return errors.New("--hosts starts the coordinator and the nodes itself; drop --server and --node-idx")
	case f.server && f.benchmark.Changed("node-idx"):
		return errors.New("--server runs only the coordinator; run the workers with --node-idx in a second command")
	case c.Workers == 0:
		return errors.New("--server and --node-idx need --num-workers, the number of workers on all nodes together")
	case f.server:
		c.Role = launch.Server
	case !meets:
		return errors.New("--node-idx needs the coordinator: give --server-file FILE or --server-address HOST:PORT")
	case c.FirstRank+c.PerNode > c.Workers:
		return fmt.Errorf("--node-idx %d would run ranks %d to %d, but --num-workers %d ends at rank %d; "+
			"each node runs --chunks-per-dev workers for each of --devs",
			f.node, c.FirstRank, c.FirstRank+c.PerNode-1, c.Workers, c.Workers-1)
	}
	return nil
}

func (f *ClusterFlags) launched(c *launch.Cluster, l launch.Launcher) error {
	if c.Workers != 0 && c.Workers != l.Size {
		return fmt.Errorf("the job needs %d workers, but %s started %d ranks and each is one worker; make them agree",
			c.Workers, l.Name, l.Size)
	}
	b := f.benchmark
	if !l.Certain && l.Size > 1 {
		fmt.Fprintf(b.stderr, "%s: waiting for %d more ranks, which only srun can start; "+
			"without --server-file and --server-address this is a local job\n",
			b.Name(), l.Size-1)
	}
	c.Role, c.Launcher, c.Workers = launch.Launched, l, l.Size
	b.launcher = l.Command()
	return nil
}
