package launch

import (
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/exit"
)

func TestFindLauncher(t *testing.T) {
	const step = "SLURM_JOB_ID=9 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=4 SLURM_LOCALID=0 "
	for _, c := range []struct{ name, environment, want string }{
		{"nothing", "SLURM_NTASKS=4", " 0/0"},
		{"Open MPI inside Slurm", step + "SLURM_PROCID=1 OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6 " +
			"OMPI_COMM_WORLD_LOCAL_RANK=2 OMPI_COMM_WORLD_LOCAL_SIZE=3 PMIX_NAMESPACE=77", "mpirun 5/6 certain local=2 job=77"},
		{"MPICH", "PMI_RANK=1 PMI_SIZE=2 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2", "mpiexec 1/2 certain one-host local=1"},
		{"srun", step + "SLURM_PROCID=0 SLURM_STEP_ID=3 SLURM_STEP_NUM_NODES=1", "srun 0/4 certain one-host local=0 job=9.3"},
		{"srun with PMI", step + "SLURM_PROCID=2 SLURM_STEP_ID=0 PMI_RANK=2 PMI_SIZE=4", "srun 2/4 certain local=0 job=9.0"},
		{"batch script", "SLURM_NTASKS=4 SLURM_PROCID=0", "srun 0/4"},
		{"salloc's shell", step + "SLURM_PROCID=0 SLURM_STEP_ID=4294967290", "srun 0/4 local=0"},
		{"srun --pty bash", step + "SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_PTY_PORT=1", "srun 0/4 local=0 job=9.0"},
		{"torchrun inside Slurm", step + "SLURM_PROCID=1 SLURM_STEP_ID=0 TORCHELASTIC_RUN_ID=none MASTER_PORT=5 " +
			"RANK=3 WORLD_SIZE=4 LOCAL_RANK=1 LOCAL_WORLD_SIZE=2", "torchrun 3/4 certain local=1 job=none:5"},
		{"a pod's variables", "RANK=1 WORLD_SIZE=4 LOCAL_RANK=0 MASTER_ADDR=a MASTER_PORT=5", " 0/0"},
		{"a stray rank", "RANK=high WORLD_SIZE=4 PMI_RANK=1 PMI_SIZE=2", "mpiexec 1/2 certain"},
		{"mpiexec in torchrun's one rank", "TORCHELASTIC_RUN_ID=a RANK=0 WORLD_SIZE=1 PMI_RANK=1 PMI_SIZE=2",
			"mpiexec 1/2 certain"},
		{"rank past the size", "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=2", "status 2"},
	} {
		l, err := FindLauncher(func(name string) string {
			_, value, _ := strings.Cut(" "+c.environment, " "+name+"=")
			value, _, _ = strings.Cut(value, " ")
			return value
		})
		got := fmt.Sprintf("%s %d/%d", l.Name, l.Rank, l.Size)
		if l.Certain {
			got += " certain"
		}
		if l.OneHost {
			got += " one-host"
		}
		if l.LocalRank != nil {
			got += fmt.Sprint(" local=", *l.LocalRank)
		}
		if l.Job != "" {
			got += " job=" + l.Job
		}
		if err != nil {
			got = fmt.Sprint("status ", exit.Status(err))
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestContainerBridgesComeLastAndLoopbackNotAtAll(t *testing.T) {
	at := func(name, address string) Interface { return Interface{name, netip.MustParseAddr(address)} }
	interfaces := []Interface{at("lo", loopback), at("docker0", "172.17.0.1"), at("beth3", "fd00::3"), at("beth3", "10.0.0.3"), at("ib0", "10.1.0.3")}
	for _, c := range []struct{ routes, want string }{
		{"Iface\tDestination\n", "[10.0.0.3 10.1.0.3 fd00::3 172.17.0.1]"},
		{"Iface\tDestination\nib0\t00000000\t0100010A\n", "[10.1.0.3 10.0.0.3 fd00::3 172.17.0.1]"},
	} {
		sortInterfaces(interfaces, c.routes)
		if got := fmt.Sprint(candidates(interfaces)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestAWrongInterfaceOrAddressListsTheChoices(t *testing.T) {
	for _, cluster := range []Cluster{
		{Interface: "nosuch0"}, {Listen: "203.0.113.77"},
		{Role: Server, Workers: 1, Interface: "nosuch0"}, {Role: Node, Interface: "nosuch0"},
	} {
		runJob(t.Context(), Job{Workers: 1, Cluster: cluster}, script{}).want(t, exit.BadInput, cluster.Interface+cluster.Listen, "lo (127.0.0.1)")
	}
}

func TestAShellGivesQuotedWordsBack(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `"$HOME"`, "`echo no`", "$(echo no)", "a;b|c&d", "*", "~", "a=b", "line\nbreak", `back\`, "größe"}
	output, err := exec.Command("sh", "-c", `printf '%s\0' `+shellLine(words)).Output()
	if got := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00"); err != nil || !slices.Equal(got, words) {
		t.Errorf("got %q, %v", got, err)
	}
}
