//go:build long

package clustertest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
)

var (
	chaosRuns = flag.Int("chaos.runs", 200, "runs with a fault")
	chaosSeed = flag.Uint64("chaos.seed", rand.Uint64(), "seed of their moments and victims")
)

const (
	chaosLabs    = 5 // at once, since a run mostly waits for its deadline
	chaosTimeout = 3 * time.Second

	// deathLimit is how soon a dead process must be reported.
	deathLimit = 2 * time.Second

	// silenceLimit is the same for a stopped process or a cut link. It allows
	// for the deadline of the start, for that of the run, and for the teardown.
	silenceLimit = 2*chaosTimeout + 4*time.Second
)

// A strike is one run's fault.
type strike struct {
	transport, fault string
	flags            string // of the merge
	victim           int    // of 4 ranks
	iterations       int
	after            time.Duration // since the victim's process appeared
}

func drawStrike(i int) strike {
	random := rand.New(rand.NewPCG(*chaosSeed, uint64(i)))
	s := strike{
		transport: []string{"ipc", "tcp", "ucx"}[i%3], fault: []string{"kill", "stop", "cut"}[i/3%3],
		victim: random.IntN(4), iterations: 100_000,
	}
	// Every 72 runs have each transport and fault with each combination of these.
	for bit, flag := range []string{" --batches 4", " --bloom-filter", " --compress"} {
		if i/9>>bit&1 != 0 {
			s.flags += flag
		}
	}
	// Early moments are the likelier, since the phases change fastest there.
	s.after = time.Duration(random.Float64() * random.Float64() * float64(time.Second))
	if random.IntN(5) == 0 {
		s.iterations = 1 + random.IntN(100) // so that some faults meet the job's end
	}
	return s
}

func TestAFaultAtARandomMoment(t *testing.T) { strikeMany(t, *chaosRuns) }

func strikeMany(t *testing.T, runs int) {
	t.Logf("-chaos.seed %d", *chaosSeed)
	var mu sync.Mutex
	slowest, endings := map[string]time.Duration{}, map[string]int{}
	var labs sync.WaitGroup
	for first := range chaosLabs {
		labs.Go(func() {
			for i := first; i < runs; i += chaosLabs {
				s := drawStrike(i)
				t.Run(fmt.Sprintf("%d %s %s", i, s.transport, s.fault), func(t *testing.T) {
					ending, took := s.run(newLab(t, 3))
					mu.Lock()
					defer mu.Unlock()
					slowest[s.fault] = max(slowest[s.fault], took.Round(time.Millisecond))
					endings[ending]++
				})
			}
		})
	}
	labs.Wait()
	t.Logf("slowest report of each fault: %v; phases struck: %v", slowest, endings)
}

var phase = regexp.MustCompile(`phase ([a-z-]+)`)

// run returns the phase that the fault met, and how long the coordinator took to end.
func (s strike) run(l *lab) (ending string, took time.Duration) {
	t := l.t
	hosts := l.hosts[1:]
	if s.transport == "ipc" {
		hosts = []*host{l.hosts[1], l.hosts[1]} // the link is then only the coordinator's
	}
	command := fmt.Sprintf("%s --iter %d --timeout %v --transport %s", smallMerge+s.flags, s.iterations, chaosTimeout, s.transport)
	server, nodes := l.manual(command, 2, hosts, nil)
	target := hosts[s.victim/2]
	var pids []int
	l.await("the victim runs", func() bool {
		pids = target.processes(fmt.Sprintf(`"Rank":%d,`, s.victim))
		select {
		case <-server.done:
			return true
		default:
			return len(pids) > 0
		}
	})
	victim := hold(pids)
	time.Sleep(s.after)

	limit, blamed := silenceLimit, fmt.Sprintf(`rank %d( on %s|.*never joined)`, s.victim, target.name)
	switch s.fault {
	case "kill":
		limit = deathLimit
		victim(syscall.SIGKILL)
	case "stop":
		victim(syscall.SIGSTOP)
	case "cut":
		blamed = `rank \d( on ` + target.name + `|.*never joined)`
		target.cut()
	}
	struck := time.Now()

	if server.status() == exit.Done {
		if ending = "none: finished"; s.iterations > 100 || server.result().Rows != mergedRows(4) {
			t.Errorf("%+v: %v", s, server)
		}
	} else {
		said := server.want(exit.RunFailed).stderr.String()
		if !regexp.MustCompile(blamed).MatchString(said) || !phase.MatchString(said) || strings.Contains(said, "goroutine") {
			t.Fatalf("%+v: want the rank, host and phase: %v", s, server)
		}
		ending = phase.FindStringSubmatch(said)[1]
	}
	if took = server.ended.Sub(struck); took > limit {
		t.Errorf("%+v: reported after %v: %v", s, took, server)
	}
	for _, node := range nodes {
		if status := node.status(); status != exit.Done && status != exit.RunFailed || node.ended.Sub(struck) > silenceLimit {
			t.Errorf("%+v: after %v: %v", s, node.ended.Sub(struck), node)
		}
	}
	l.wantNothingLeft()
	return ending, took
}

// hold returns a function that signals the processes, and never others that
// take their IDs after they have ended.
func hold(pids []int) func(syscall.Signal) {
	var held []*os.Process
	for _, pid := range pids {
		if process, err := os.FindProcess(pid); err == nil {
			held = append(held, process)
		}
	}
	return func(signal syscall.Signal) {
		for _, process := range held {
			_ = process.Signal(signal) // a short job may be over
		}
	}
}
