package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/workload/sendrecv"
)

// A trafficFile is the argument of --traffic, and what reading it showed.
type trafficFile struct {
	path string
	// digest stands for the matrix in a run's params. The path would not do: one path
	// may hold another matrix tomorrow, and two files may hold the same.
	digest   string
	warnings []string
}

// read returns the file's matrix, less its diagonal. It reads the file once, from
// start to end, so a pipe will do.
func (f *trafficFile) read() (sendrecv.Traffic, error) {
	traffic, err := f.decode()
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%w; give a CSV file or a merge's result file that the coordinator can read",
			pathErr.Err)
	} else if err != nil {
		return nil, err
	}
	var stays, travels int64
	hash := sha256.New()
	for from, row := range traffic {
		stays, row[from] = harness.AddBytes(stays, row[from]), 0
		for to, n := range row {
			if n > sendrecv.MaxBytes {
				return nil, fmt.Errorf("rank %d sends %s to rank %d; a message is at most %s",
					from, harness.FormatBytes(n), to, harness.FormatBytes(sendrecv.MaxBytes))
			}
			travels += n
		}
		fmt.Fprintln(hash, row) // saved results are matched by this text, so it must not change
	}
	if travels == 0 {
		return nil, errors.New("no worker sends anything to another, so there is nothing to time; " +
			"give at least one pair of different workers a size above 0")
	}
	if stays > 0 {
		f.warnf("its diagonal holds %s, which would stay with their workers; they were not sent, and are in no figure",
			harness.FormatBytes(stays))
	}
	f.digest = fmt.Sprintf("%x", hash.Sum(nil)[:6])
	return traffic, nil
}

// decode returns a square matrix of sizes that are not negative.
func (f *trafficFile) decode() (sendrecv.Traffic, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text := bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	start, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		return f.decodeResult(text)
	}
	return decodeCSV(text, separatorOf(start))
}

func (f *trafficFile) warnf(format string, args ...any) {
	f.warnings = append(f.warnings, "--traffic "+f.path+": "+fmt.Sprintf(format, args...))
}
