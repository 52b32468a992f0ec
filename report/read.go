package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
)

// Read returns the runs of a result file, or of every .json file in a folder
// and its subfolders, in the order of their names. Hidden files and folders
// are passed over, and so are traces and the verdict that a gate leaves beside its results.
// An error names the file at fault.
func Read(path string) ([]Run, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, withoutPath(err))
	}
	if !info.IsDir() {
		return readFile(path)
	}
	var runs []Run
	files := 0
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return fmt.Errorf("cannot read %s: %w", filepath.Join(path, name), withoutPath(err))
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || !strings.EqualFold(filepath.Ext(name), ".json"):
			return nil
		}
		more, err := readFile(filepath.Join(path, name))
		if errors.Is(err, errVerdict) || errors.Is(err, errTrace) {
			return nil
		}
		runs, files = append(runs, more...), files+1
		return err
	})
	if err != nil {
		return nil, err
	}
	if files == 0 {
		return nil, fmt.Errorf("%s holds no .json files; write results there with --json", path)
	}
	return runs, nil
}

func readFile(path string) ([]Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, withoutPath(err))
	}
	defer file.Close()
	runs, err := Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, withoutPath(err))
	}
	for i := range runs {
		runs[i].File = path
	}
	return runs, nil
}

var errVerdict = errors.New("not a shufflebench result file but a verdict; " +
	"the gate's results are base.json and new.json")

var errTrace = errors.New("not a shufflebench result file but a trace; " +
	"open it in Perfetto, and write results with --json")

// Decode reads one result file. It refuses a file that is cut short, comes
// from another program, has a newer [Schema] or holds impossible values.
// Fields that it does not know are ignored, and a byte order mark is honoured.
func Decode(r io.Reader) ([]Run, error) {
	text := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	var file struct {
		Schema  *int       `json:"schema"`
		Runs    []Run      `json:"runs"`
		Verdict any        `json:"verdict"`
		Trace   []struct{} `json:"traceEvents"`
	}
	decoder := json.NewDecoder(text)
	err := decoder.Decode(&file)
	syntax, _ := errors.AsType[*json.SyntaxError](err)
	mistyped, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("the file is empty; run the benchmark again")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the file is truncated; copy it again, or run the benchmark again")
	case syntax != nil:
		return nil, fmt.Errorf("not a shufflebench result file: invalid JSON at byte %d", syntax.Offset)
	case file.Schema != nil && *file.Schema > Schema:
		return nil, fmt.Errorf("schema %d is newer than this program, which reads schema %d; upgrade shufflebench",
			*file.Schema, Schema)
	case err != nil && mistyped == nil:
		return nil, err
	case file.Verdict != nil && file.Runs == nil:
		return nil, errVerdict
	case file.Trace != nil && file.Runs == nil:
		return nil, errTrace
	case file.Schema == nil || *file.Schema < 1 || file.Runs == nil:
		return nil, errors.New(`not a shufflebench result file: it needs "schema": 1 and a list of "runs"`)
	case mistyped != nil:
		return nil, fmt.Errorf("the field %s holds a JSON %s where %s belongs",
			mistyped.Field, mistyped.Value, mistyped.Type)
	}
	rest, err := io.ReadAll(io.LimitReader(io.MultiReader(decoder.Buffered(), text), 1<<16))
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(rest)) > 0 {
		return nil, errors.New("text follows the results; to combine result files, put them in one folder")
	}
	for i := range file.Runs {
		if err := file.Runs[i].validate(); err != nil {
			return nil, fmt.Errorf("run %d: %w", i+1, err)
		}
	}
	return file.Runs, nil
}

// validate refuses values from which only nonsense could be computed.
func (r *Run) validate() error {
	switch {
	case !benchmarks.Known(r.Benchmark):
		return fmt.Errorf("the benchmark is %q, not %s", r.Benchmark, benchmarks.Choices())
	case r.Failed():
		return nil
	case r.Workers < 1:
		return fmt.Errorf("workers is %d; it must be at least 1", r.Workers)
	case len(r.WallNS) == 0:
		return errors.New("it is marked verified, but wall_ns holds no samples")
	case slices.Min(r.WallNS) <= 0:
		return fmt.Errorf("wall_ns holds %d; times must be positive", slices.Min(r.WallNS))
	case min(r.Rows, r.Bytes, r.InputBytes, r.Messages) < 0:
		return errors.New("a count of rows, bytes or messages is negative")
	case r.Engine != nil && r.Engine.PeakBytes < 0:
		return fmt.Errorf("the engine's peak_bytes is %d; it must not be negative", r.Engine.PeakBytes)
	case r.Engine != nil && len(r.Engine.OwnNS) > 0 && slices.Min(r.Engine.OwnNS) < 0:
		return fmt.Errorf("the engine's own_ns holds %d; times must not be negative", slices.Min(r.Engine.OwnNS))
	}
	if err := r.validateGating(); err != nil {
		return err
	}
	if err := r.validateTimeline(); err != nil {
		return err
	}
	var times [][]int64
	for _, phase := range r.Phases {
		times = append(times, phase.NS)
	}
	for _, rank := range r.Ranks {
		if err := rank.validateSavings(); err != nil {
			return fmt.Errorf("rank %d: %w", rank.Rank, err)
		}
		times = append(times, rank.ExchangeNS, rank.ExposedNS)
		for _, phase := range rank.Phases {
			times = append(times, phase.NS)
		}
	}
	for _, ceiling := range r.Ceilings {
		times = append(times, ceiling.NS)
	}
	if r.InputCopy != nil {
		times = append(times, r.InputCopy.NS)
	}
	for _, link := range r.Links {
		if min(link.From, link.To) < 0 || max(link.From, link.To) >= r.Workers {
			return fmt.Errorf("a link goes from rank %d to rank %d, but there are %d workers",
				link.From, link.To, r.Workers)
		}
		times = append(times, link.NS)
	}
	if slices.ContainsFunc(times, func(ns []int64) bool { return len(ns) > 0 && slices.Min(ns) < 0 }) {
		return errors.New("a phase, rank, link or ceiling has a negative time")
	}
	return nil
}

func (k Rank) validateSavings() error {
	switch {
	case min(k.UncompressedBytes, k.FilterBytes, k.FilteredRows) < 0:
		return errors.New("uncompressed_bytes, filter_bytes or filtered_rows is negative")
	case k.FilterBytes > max(k.SentBytes, 0):
		return fmt.Errorf("filter_bytes is %d, but it is part of sent_bytes, which is %d", k.FilterBytes, k.SentBytes)
	case k.FilteredRows > max(k.InputRows, 0):
		return fmt.Errorf("filtered_rows is %d, but it is part of input_rows, which is %d", k.FilteredRows, k.InputRows)
	}
	return nil
}

func (r *Run) validateGating() error {
	var pair Pair
	if r.Pair != nil {
		pair = *r.Pair
	}
	left := len(r.WallNS)
	for _, iterations := range pair.Turns {
		if iterations < 1 || iterations > left {
			return fmt.Errorf("the turns of its pair do not fit the %d samples of wall_ns", len(r.WallNS))
		}
		left -= iterations
	}
	if min(r.Limits.Floor, pair.Floor) < 0 || min(r.Limits.MaxNS, r.Limits.MinBandwidth) < 0 {
		return errors.New("a floor or a limit is negative")
	}
	return nil
}

// withoutPath drops the path from a file error, for a caller that names it.
func withoutPath(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}
