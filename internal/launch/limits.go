package launch

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/exit"
)

// When Go's runtime cannot start a thread or grow its heap, it prints every stack and
// exits with status 2, which here means bad input. Nothing can recover from that. So the
// coordinator takes the threads that it will need before its workers use up the
// allowance, and puts one line in place of a worker's dump.

const unlimited = unix.RLIM_INFINITY

// Limits above these are far from what any process of a job takes for its threads.
const fewThreads, littleSpace = 1024, 16 << 30

func limit(resource int) uint64 {
	limits := unix.Rlimit{Cur: unlimited}
	_ = unix.Getrlimit(resource, &limits)
	return limits.Cur
}

func addressLimit() uint64 { return limit(unix.RLIMIT_AS) }

// saveAddressSpace starts this program afresh with one heap for the C library, if address
// space is short. Otherwise that sets aside 64 MiB for each thread, until none is left.
func saveAddressSpace() {
	const variable = "MALLOC_ARENA_MAX"
	if addressLimit() < littleSpace && os.Getenv(variable) == "" && os.Setenv(variable, "1") == nil {
		_ = unix.Exec(executable(), os.Args, os.Environ()) // if it fails, this process will do
	}
}

// describeLimits ends a message with the limits that may be its cause, and the cure.
func describeLimits() string {
	text := "; "
	if n := limit(unix.RLIMIT_NPROC); n < fewThreads {
		text += fmt.Sprintf("ulimit -u allows this user %d threads; ", n)
	}
	if n := addressLimit(); n != unlimited {
		text += fmt.Sprintf("ulimit -v allows each process %s of address space; ", humanize.IBytes(n))
	}
	return text + "raise the limits of this shell or container, or use fewer workers and threads"
}

// reserveThreads leaves the runtime with enough idle threads to watch that many workers,
// if a limit is low enough to matter. The runtime never ends an idle thread.
func reserveThreads(workers int) error {
	if limit(unix.RLIMIT_NPROC) >= fewThreads && addressLimit() >= littleSpace {
		return nil
	}
	// With one processor, no thread starts only to look for work.
	runtime.GOMAXPROCS(1)
	release := make(chan struct{})
	var holders sync.WaitGroup
	defer holders.Wait()
	defer close(release)
	// One waits for each worker. The others start them, copy their output and run the rest.
	for range workers + 3 {
		if !threadFits() {
			return exit.Errorf(exit.RunFailed, "the coordinator cannot start the threads that watch its workers%s",
				describeLimits())
		}
		held := make(chan struct{})
		holders.Go(func() {
			keepThread(func() {
				close(held)
				<-release
			})
		})
		<-held
	}
	return nil
}

// threadFits tries what starting a thread takes, in ways that fail with an error.
func threadFits() bool {
	const threadBytes = 32 << 20 // a few stacks of the usual size
	room, err := unix.Mmap(-1, 0, threadBytes, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return false
	}
	_ = unix.Munmap(room)
	// A process counts as a thread. This one gets no further than finding no program.
	_, err = syscall.ForkExec("", nil, nil)
	return !errors.Is(err, syscall.EAGAIN)
}

// fatalMessages maps what the runtime prints before such a dump to what it lacked.
var fatalMessages = map[string]string{
	"pthread_create failed":               "a thread",
	"failed to create new OS thread":      "a thread",
	"runtime: out of memory":              "memory",
	"fatal error: out of memory":          "memory",
	"runtime: cannot allocate memory":     "memory",
	"fatal error: failed to reserve page": "memory",
	"runtime: cannot map pages in arena":  "memory",
}

// relay copies the workers' output line by line until one starts such a dump. It drops
// the rest then, and returns what was lacking.
func relay(output io.Writer, printed io.Reader) (lacking string) {
	lines := bufio.NewReaderSize(printed, 64<<10)
	for {
		line, err := lines.ReadSlice('\n')
		for words, resource := range fatalMessages {
			if lacking == "" && bytes.Contains(line, []byte(words)) {
				lacking = resource
			}
		}
		if lacking == "" && len(line) > 0 {
			_, _ = output.Write(line) // a broken output must not block the workers
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return lacking
		}
	}
}
