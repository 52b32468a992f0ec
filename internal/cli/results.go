package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
	"github.com/shufflebench/shufflebench/report"
)

// ResultFile defines a flag for the path of a result file. Standard output, by any
// of its names, becomes "-".
func (f *Flags) ResultFile(p *string, name, usage string) {
	Value(f, p, name, "", "", usage, func(path string) (string, error) {
		if fd, ok := atomicfile.Descriptor(path); ok && fd == syscall.Stdout {
			return "-", nil
		}
		return parseText(path)
	}).NoParam()
}

// SaveResults stores runs at the path of a ResultFile or, failing that, where its error says.
func SaveResults(path string, runs []report.Run, stdout io.Writer) (err error) {
	if path == "-" {
		err = report.Encode(stdout, runs)
	} else {
		err = report.Write(path, runs)
	}
	if err == nil {
		return nil
	}
	rescue, rescueErr := os.CreateTemp("", "shufflebench-*.json")
	if rescueErr != nil {
		return err
	}
	if errors.Join(report.Encode(rescue, runs), rescue.Close()) != nil {
		os.Remove(rescue.Name())
		return err
	}
	return fmt.Errorf("%w; the results are in %s instead", err, rescue.Name())
}
