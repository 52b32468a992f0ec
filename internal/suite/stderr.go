package suite

import (
	"bytes"
	"errors"
	"os/exec"
	"strings"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/turns"
)

// An errorOutput is a launch's standard error. It passes on the requests for turns,
// and keeps the end of the rest.
type errorOutput struct {
	requests chan<- turns.Request
	// tail holds whole lines, and partial the line that has not ended yet.
	tail, partial []byte
}

func (o *errorOutput) Write(p []byte) (int, error) {
	const kept = 64 << 10
	for piece := range bytes.Lines(p) {
		o.partial = append(o.partial, piece...)
		if !bytes.HasSuffix(piece, []byte("\n")) && len(o.partial) < kept {
			continue
		}
		if request, ok := turns.ParseRequest(string(o.partial)); ok {
			select {
			case o.requests <- request:
			default: // nobody listens to a launch that was canceled
			}
		} else {
			o.tail = append(o.tail, o.partial...)
			o.tail = o.tail[max(len(o.tail)-kept, 0):]
		}
		o.partial = o.partial[:0]
	}
	return len(p), nil
}

func (o *errorOutput) String() string { return string(o.tail) + string(o.partial) }

// failure words a launch's end: the benchmark's own last message where it left
// one, since a launcher adds much around it. Of an engine's output it keeps the last line.
func failure(c Case, err error, stderr string) error {
	status := exit.RunFailed
	ended, ok := errors.AsType[*exec.ExitError](err)
	if ok && (ended.ExitCode() == exit.BadInput || ended.ExitCode() == exit.WrongResult) {
		status = ended.ExitCode()
	}
	var message, lastQuoted string
	for line := range strings.SplitSeq(stderr, "\n") {
		if quoted, ok := strings.CutPrefix(line, exit.Quote); ok {
			lastQuoted = " " + strings.TrimSpace(quoted)
		} else if i := strings.Index(line, c.Program()+": "); i >= 0 {
			message, lastQuoted = line[i:], ""
		}
	}
	if message != "" {
		return exit.Errorf(status, "%s", message+lastQuoted)
	}
	const longest = 500
	if text := strings.Join(strings.Fields(stderr), " "); text != "" {
		return exit.Errorf(status, "%w: %.*s", err, longest, text)
	}
	return exit.Wrap(status, err)
}
