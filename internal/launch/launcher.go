package launch

import (
	"cmp"
	"strconv"

	"github.com/shufflebench/shufflebench/internal/exit"
)

// Launcher is what mpirun, srun or torchrun has told a process.
type Launcher struct {
	Name       string // the command; "" if there is none
	Rank, Size int
	LocalRank  *int   // nil if unknown
	OneHost    bool   // all ranks are known to be on this host
	Job        string // differs between launches; "" if unknown

	// Certain is false in a Slurm batch script or interactive shell, which
	// has the variables of a job's first task although it runs only once.
	Certain bool

	words    []string
	torchrun *torchrun // nil under any other
}

// Command returns the launcher's words in a command that repeats the job.
func (l Launcher) Command() []string { return l.words }

// launchers lists the variables of each launcher, the innermost first: inside a
// Slurm allocation, Slurm's describe MPI's daemons or torchrun's agents, and not
// their ranks.
var launchers = []struct{ name, rank, size, localRank, localSize string }{
	{"torchrun", "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
	{"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
		"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
	{"mpiexec", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"}, // MPICH and Intel MPI
	{"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""},
	{"srun", "SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", ""},
	{"torchrun", "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"}, // with one rank
}

// firstSpecialStep is the lowest of the numbers that Slurm gives to the steps
// that run batch scripts and interactive shells.
const firstSpecialStep = 0xfffffff0

// FindLauncher reads a launcher's variables through getenv.
func FindLauncher(getenv func(string) string) (Launcher, error) {
	for i, v := range launchers {
		rankText, sizeText := getenv(v.rank), getenv(v.size)
		if rankText == "" || sizeText == "" {
			continue
		}
		if v.name == "torchrun" && (getenv(torchrunMark) == "" || i == 0 && sizeText == "1") {
			continue // a lone rank may be a script that has gone on to call mpirun
		}
		if v.name == "mpiexec" && getenv(v.localRank) == "" && getenv("SLURM_PROCID") == rankText {
			continue // srun --mpi=pmi2, whose own variables say more
		}
		rank, rankErr := strconv.Atoi(rankText)
		size, sizeErr := strconv.Atoi(sizeText)
		if rankErr != nil || sizeErr != nil || rank < 0 || rank >= size {
			return Launcher{}, exit.Errorf(exit.BadInput,
				"%s=%s and %s=%s are not a rank and a job's size; unset them, or start with %s",
				v.rank, rankText, v.size, sizeText, v.name)
		}
		l := Launcher{
			Name: v.name, Rank: rank, Size: size,
			OneHost: size == 1 || getenv(v.localSize) == sizeText,
			Certain: true,
		}
		if local, err := strconv.Atoi(getenv(v.localRank)); err == nil && local >= 0 {
			l.LocalRank = &local
		}
		l.words = []string{l.Name, "-n", sizeText}
		switch v.name {
		case "torchrun":
			l.readTorchrun(getenv)
		case "mpirun":
			l.Job = cmp.Or(getenv("PMIX_NAMESPACE"), getenv("OMPI_MCA_ess_base_jobid"))
		case "srun":
			step, err := strconv.ParseUint(getenv("SLURM_STEP_ID"), 10, 32)
			inStep := err == nil && step < firstSpecialStep
			l.Certain = rank > 0 || inStep && getenv("SLURM_PTY_PORT") == ""
			l.OneHost = l.OneHost || getenv("SLURM_STEP_NUM_NODES") == "1"
			if inStep {
				l.Job = getenv("SLURM_JOB_ID") + "." + getenv("SLURM_STEP_ID")
			}
		}
		return l, nil
	}
	return Launcher{}, nil
}
