package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/trace"
	"github.com/shufflebench/shufflebench/report"
)

// With --hosts the coordinator is on another machine, and only its standard output comes back. There
// pipeTraceFlag makes it print the trace after the results, with a separator that no JSON text holds.
const (
	pipeTraceFlag      = "pipe-trace"
	pipeTraceSeparator = "\x1e"
)

// traceOutput is the state of --trace.
type traceOutput struct {
	path string // "-" is standard output, and empty means no trace
	pipe bool   // pipeTraceFlag
	// The trace is made of the workers' recordings, one for each run, or was piped here ready made.
	recordings []trace.Recording
	piped      []byte
}

func (b *Benchmark) traceFlags() {
	b.ResultFile(&b.trace.path, "trace",
		"write each rank's phases and transfers to `FILE`, a Chrome trace that Perfetto opens; - is standard output")
	b.Switch(&b.trace.pipe, pipeTraceFlag, "", "how --hosts asks its coordinator for a trace").NoParam()
	b.Lookup(pipeTraceFlag).Hidden = true
	b.Newer("trace", pipeTraceFlag)
}

// settleTrace acts on the parsed flags.
func (b *Benchmark) settleTrace() error {
	b.Settings.Trace = b.trace.path != "" || b.trace.pipe
	b.Paths.Write("--trace", b.trace.path)
	switch {
	case b.trace.path == "-" && b.json == "-":
		return exit.Errorf(exit.BadInput, "--trace - and --json - both want standard output; give one of them a file")
	case b.trace.path == "-" && b.Print.Markdown:
		return exit.Errorf(exit.BadInput, "--trace - and --markdown both want standard output; give --trace a file")
	}
	return nil
}

// saveTrace writes the trace of runs, if one was asked for, and says what it had no room for.
func (b *Benchmark) saveTrace(runs []report.Run) (err error) {
	t := &b.trace
	write := func(w io.Writer) error {
		if len(t.piped) == 0 {
			return trace.Write(w, runs, t.recordings)
		}
		_, err := w.Write(t.piped)
		return err
	}
	switch {
	case t.pipe:
		_, err = io.WriteString(b.stdout, pipeTraceSeparator)
		err = errors.Join(err, write(b.stdout))
	case t.path == "-":
		err = write(b.stdout)
	case t.path != "":
		err = atomicfile.Write(t.path, write)
	}
	if err != nil {
		return fmt.Errorf("--trace: %w", err)
	}
	if leftOut := trace.LeftOut(runs, t.recordings); leftOut != "" {
		fmt.Fprintf(b.stderr, "%s: --trace: %s\n", b.Name(), leftOut)
	}
	return nil
}
