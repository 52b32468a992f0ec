package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
)

// Schema is the version of the result format that this package writes, and
// the newest that it reads.
const Schema = 1

// Encode writes a result file to w, one run on each line.
func Encode(w io.Writer, runs []Run) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `{"schema": %d, "runs": [`, Schema)
	separator := ""
	for _, run := range runs {
		line, err := json.Marshal(run)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n%s", separator, line)
		separator = ","
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}

// Write stores runs as the result file at path. A reader sees the old file or
// the whole new one, never a part. A symbolic link is followed. A pipe, a device
// or an open descriptor such as /dev/stdout is written in place.
func Write(path string, runs []Run) error {
	return atomicfile.Write(path, func(w io.Writer) error { return Encode(w, runs) })
}

// CheckWritable reports whether [Write] could store a file at path, and
// changes nothing there. Call it before a run, so that no measurement is lost
// to a mistyped folder.
func CheckWritable(path string) error { return atomicfile.Check(path) }
