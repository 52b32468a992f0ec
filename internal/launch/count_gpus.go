package launch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// CountFlag names the flag with which a program answers through [TellGPUs] and stops.
const CountFlag = "count-gpus"

// The answer is marked, since a login script may print too.
const countMark = "shufflebench-gpus "

var countLine = regexp.MustCompile(countMark + `(\d{1,4})\n`)

// TellGPUs answers [CountGPUs].
func TellGPUs(stdout io.Writer, n int) { fmt.Fprintf(stdout, "%s%d\n", countMark, n) }

// CountGPUs asks each host of a job after the first, over ssh, how many GPUs its
// workers could take. A job's size must be known before its coordinator starts.
func CountGPUs(ctx context.Context, job Job) (counts []int, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	job.Stderr = shareWriter(job.Stderr)
	l := newSSHLauncher(job)
	keepThread(func() {
		defer l.hangUp()
		counts, err = l.countGPUs(ctx, program)
	})
	return counts, err
}

func (l *sshLauncher) countGPUs(ctx context.Context, program string) ([]int, error) {
	c := l.job.Cluster
	hosts := c.Hosts[1:]
	command := slices.Concat([]string{program}, c.Arguments, []string{"--" + CountFlag})
	answers := make([]bytes.Buffer, len(hosts))
	for i, host := range hosts {
		if _, err := l.start(host, command, &answers[i]); err != nil {
			return nil, err
		}
	}
	counts := make([]int, len(hosts))
	overdue := time.After(l.job.Timeout)
	for i, s := range l.sessions {
		select {
		case <-s.done:
		case <-overdue:
			return nil, fmt.Errorf("%s did not count its GPUs within %v; check that `ssh %[1]s true` works",
				s.host, l.job.Timeout)
		case <-ctx.Done():
			return nil, errInterrupted
		}
		answer := countLine.FindStringSubmatch(answers[i].String())
		if answer == nil {
			return nil, s.failure()
		}
		counts[i], _ = strconv.Atoi(answer[1]) // at most four digits
	}
	return counts, nil
}

// WorkersOn returns the number of workers on nodes with these numbers of GPUs.
func WorkersOn(gpus []int) (workers int) {
	for _, n := range gpus {
		workers += max(n, 1)
	}
	return workers
}
