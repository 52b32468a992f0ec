// Package doctor examines what the benchmarks need of a machine. It tries each GPU,
// each pair of GPUs and each transport, and names the setting that fixes a failure.
package doctor

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/exit"
)

type status string

const (
	fine    status = "ok"
	absent  status = "absent"  // optional, and not there
	warning status = "warning" // some runs will fail or be slow
	failed  status = "FAILED"  // there, and does not work
)

// A finding is one line of the report, and its fix another.
type finding struct {
	status  status
	subject string
	detail  string
	fix     string
}

// with returns f with another status, a further line that explains it, and a fix.
func (f finding) with(s status, why, fix string) finding {
	return finding{status: s, subject: f.subject, detail: f.detail + "\n" + why, fix: fix}
}

func (f finding) String() string {
	const indent = "\n                            "
	text := fmt.Sprintf("  %-8s %-16s %s",
		f.status, f.subject, strings.ReplaceAll(strings.TrimSpace(f.detail), "\n", indent))
	if f.fix != "" {
		text += indent + "fix: " + f.fix
	}
	return text + "\n"
}

// Examine writes its findings to w as it makes them, giving each trial
// the timeout. It returns an error if anything that is installed
// does not work. The program must have passed [Work] to launch.Worker.
func Examine(ctx context.Context, w io.Writer, timeout time.Duration) error {
	var failures []string
	var writeErr error
	show := func(heading string, findings ...finding) {
		if ctx.Err() != nil { // what was cut short has not failed
			return
		}
		text := heading
		for _, f := range findings {
			text += f.String()
			if f.status == failed {
				failures = append(failures, f.subject)
			}
		}
		if _, err := io.WriteString(w, text); err != nil {
			writeErr = err
		}
	}
	load := measureLoad(affinity.Allowed())
	e := examiner{timeout: timeout, overloaded: load.status == warning}
	findings, gpus := e.examineGPUs(ctx)
	show("GPUs\n", findings...)
	show("", e.examinePairs(ctx, gpus)...)
	show("Libraries\n", examineUCX(), examineNCCL())
	show("Memory and limits\n", examineHost(load)...)
	show("Network\n", examineNetwork()...)
	show("Transports, between two processes\n")
	for _, t := range trials(gpus) {
		if ctx.Err() == nil {
			show("", e.examineTransport(ctx, t))
		}
	}
	if ctx.Err() != nil {
		return exit.Errorf(exit.Interrupted, "interrupted")
	}
	if len(failures) > 0 {
		return fmt.Errorf("failed: %s", strings.Join(failures, "; "))
	}
	return writeErr
}
