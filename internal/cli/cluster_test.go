package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/launch"
)

const (
	secondOfFour = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4"
	batchScript  = "SLURM_PROCID=0 SLURM_NTASKS=4"
	pod          = "RANK=1 WORLD_SIZE=4 MASTER_ADDR=a MASTER_PORT=29500"
	torchrun     = pod + " TORCHELASTIC_RUN_ID=none"
)

func clusterJob(t *testing.T, environment, line string, stdout io.Writer) (*Benchmark, launch.Job, error) {
	t.Helper()
	for entry := range strings.FieldsSeq(environment) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	var p harness.Placement
	rows := int64(1000)
	b := NewBenchmark("bench", "", stdout, io.Discard)
	b.PlacementFlags(&p)
	b.Count(&rows, "chunk-size", "c", 0, "")
	flags := b.ClusterFlags()
	b.CommonFlags()
	if err := b.Parse(strings.Fields(line)); err != nil {
		t.Fatal(err)
	}
	job, err := flags.Job(p)
	return b, job, err
}

func TestClusterFlagsChooseTheRole(t *testing.T) {
	for _, c := range []struct {
		environment, line string
		role              launch.Role
		workers           int
	}{
		{"", "--num-workers 3 -s 127.0.0.1", launch.Local, 3},
		{batchScript, "--num-workers 3", launch.Local, 3},
		{"OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1", "--num-workers 3", launch.Local, 3},
		{secondOfFour, "--server-file f", launch.Launched, 4},
		{secondOfFour, "--server-address [::1]:4000", launch.Launched, 4},
		{secondOfFour, "--server-file f --num-workers 8 --node-idx 1 --devs 0,1", launch.Node, 8},
		{pod, "--num-workers 3", launch.Local, 3},
		{torchrun, "", launch.Launched, 4},
		{torchrun + " RANK=0 WORLD_SIZE=1", "--num-workers 3", launch.Local, 3},
		{torchrun + " RANK=0 WORLD_SIZE=1", "--server-file f", launch.Launched, 1},
		{"", "--server-file f --num-workers 3 --node-idx 1 --first-rank 1 --devs 0,1", launch.Node, 3},
		{"", "--server --num-workers 16 --devs 0,1,2,3", launch.Server, 16},
		{"", "--hosts a,a,b,c --devs 0,1 --chunks-per-dev 2", launch.Hosts, 12},
	} {
		t.Run(c.line, func(t *testing.T) {
			if _, job, err := clusterJob(t, c.environment, c.line, io.Discard); err != nil || job.Cluster.Role != c.role || job.Workers != c.workers {
				t.Errorf("role %d with %d workers, and %v", job.Cluster.Role, job.Workers, err)
			}
		})
	}
}

func TestClusterFlagsThatContradictAreRefused(t *testing.T) {
	for _, c := range []struct{ environment, line, phrase string }{
		{secondOfFour, "", "each would run a job of its own"},
		{secondOfFour, "--hosts a,b", "each would run a job of its own"},
		{secondOfFour, "--server-file f --num-workers 8", "mpirun started 4"},
		{torchrun, "--num-workers 2", "torchrun started 4"},
		{torchrun, "--hosts a,b", "each would run a job of its own"},
		{torchrun + " MASTER_PORT=", "", "give --server-file"},
		{"", "--first-rank 1", "give --node-idx"},
		{"", "--node-idx 0 --first-rank 2 --num-workers 3 --devs 0,1 --server-file f", "ranks 2 to 3"},
		{"", "--server-file f", "add --server or --node-idx"},
		{"", "--server", "--num-workers"},
		{"", "--server --node-idx 0 --num-workers 2", "second command"},
		{"", "--node-idx 0 --num-workers 2", "--server-file"},
		{"", "--node-idx 1 --num-workers 3 --chunks-per-dev 2 --server-file f", "ranks 2 to 3"},
		{"", "--node-idx 0 --num-workers 1 -s a:99999", "from 1 to 65535"},
		{"", "--hosts a", "--hosts a,a"},
		{"", "--hosts a,b --server", "drop --server"},
		{"", "--hosts a,b --server-file f", "drop --server-file"},
		{"", "--hosts a,b --num-workers 3", "--hosts makes 1"},
		{"", "--hosts a,-v", "not a host's name"},
		{"", "--hosts a,b,c --chunks-per-dev 2000", "the most is"},
		{"", "--print-commands-only", "--hosts"},
	} {
		t.Run(c.line, func(t *testing.T) {
			_, _, err := clusterJob(t, c.environment, c.line, io.Discard)
			if exit.Status(err) != exit.BadInput || !strings.Contains(err.Error(), c.phrase) {
				t.Errorf("want a refusal with %q, got %v", c.phrase, err)
			}
		})
	}
}

func TestWhereTorchrunsRanksMeet(t *testing.T) {
	const oneNode = " LOCAL_WORLD_SIZE=4 TORCHELASTIC_ERROR_FILE="
	for _, c := range []struct{ environment, line, want string }{
		{"", "", "[a:22500] 0.0.0.0:22500"},
		{" MASTER_PORT=29501 MASTER_ADDR=127.0.0.1", "", "[127.0.0.1:22501]"},
		{"", "--listen-address :7000", "[a:7000] 0.0.0.0:7000"},
		{"", "--server-address b:7000", "[b:7000]"},
		{"", "--server-file f", "f []"},
		{oneNode + "/logs/attempt_0/1/error.json", "", "/logs/attempt_0/shufflebench.json []"},
		{oneNode, "", "[a:22500]"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, job, err := clusterJob(t, torchrun+c.environment, c.line, io.Discard)
			meeting := job.Cluster
			got := strings.TrimSpace(fmt.Sprint(meeting.ServerFile, " ", meeting.Addresses, " ", meeting.Listen))
			if err != nil || got != c.want {
				t.Errorf("got %q and %v", got, err)
			}
		})
	}
}

func TestANodeMayOmitOrRespellAFlagButNotContradictIt(t *testing.T) {
	_, server, _ := clusterJob(t, "", "--server --num-workers 2 -c 1e6 --devs 0 --json out.json", io.Discard)
	for line, want := range map[string]string{
		"": "", "--chunk_size 1_000_000 --devs 1 --protocol auto": "", "-c 1000": "--chunk-size", "--transport tcp": "--transport",
	} {
		_, node, _ := clusterJob(t, "", "--node-idx 0 --num-workers 2 --server-file f "+line, io.Discard)
		differing := ""
		for name, value := range node.Cluster.Settings {
			if server.Cluster.Settings[name] != value {
				differing += name
			}
		}
		if differing != want || node.Cluster.Settings["version"] == "" {
			t.Errorf("%q differs in %q, want %q; it says %v", line, differing, want, node.Cluster.Settings)
		}
	}
}

func TestPrintCommandsOnly(t *testing.T) {
	launch.Worker(nil)
	var stdout bytes.Buffer
	b, job, err := clusterJob(t, "", "--hosts a,a,b --print-commands-only --server-file job's.json -c 1e6 -d 0,1 --json out.json", &stdout)
	if err == nil {
		err = b.Follow(t.Context(), job)
	}
	program, _ := os.Executable()
	want := fmt.Sprintf(`[a] Server command line: %[1]s --json out.json --server --num-workers 4 %[2]s
[a] Worker command line: %[1]s --num-workers 4 --node-idx 0 %[2]s
[b] Worker command line: %[1]s --num-workers 4 --node-idx 1 %[2]s
`, program+" --chunk-size 1e6 --devs 0,1", `--server-file 'job'\''s.json'`)
	if err != nil || stdout.String() != want {
		t.Errorf("got %v and\n%swant\n%s", err, &stdout, want)
	}
}
