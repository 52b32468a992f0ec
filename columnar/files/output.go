package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
)

const (
	// stagingName is the folder, inside an output folder, where parts wait
	// until all are written. Readers of Parquet folders pass over dot names.
	stagingName = ".shufflebench-incomplete"
	// rankKey is the footer property that marks a part as ours to replace.
	rankKey = "shufflebench:rank"
)

func partName(rank int) string { return fmt.Sprintf("part-%05d.parquet", rank) }

func stagedPath(dir string, rank int) string {
	return filepath.Join(dir, stagingName, strconv.Itoa(rank)+".new")
}

// An Output is a folder that is about to receive a result. One process creates
// it before the run, every rank calls [WritePart], and the first process then
// calls Commit. Until then the folder shows no new Parquet file, and an earlier
// result in it stays whole.
type Output struct {
	dir     string
	created []string // folders made for it, deepest first
	lock    *os.File // nil once committed or discarded
}

// CreateOutput claims dir, which must be new, empty, or hold nothing but an
// earlier result, and must not hold or lie inside any of the inputs.
func CreateOutput(dir string, inputs ...*Source) (*Output, error) {
	if dir == "" {
		return nil, errors.New("the path of the output folder is empty")
	}
	for _, input := range inputs {
		if err := input.checkApartFrom(dir); err != nil {
			return nil, err
		}
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("output %s is a file; name a folder, which gets a Parquet file for each worker", dir)
	}
	o := &Output{dir: dir}
	for missing := filepath.Clean(dir); !exists(missing) && missing != filepath.Dir(missing); missing = filepath.Dir(missing) {
		o.created = append(o.created, missing)
	}
	if err := o.claim(); err != nil {
		o.release()
		return nil, err
	}
	return o, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (o *Output) claim() (err error) {
	if err = os.MkdirAll(o.dir, 0o777); err == nil {
		o.lock, err = os.Open(o.dir)
	}
	if err != nil {
		return pathError("output "+o.dir, err)
	}
	// Some network file systems have no locks; that is no reason to refuse them.
	if errors.Is(syscall.Flock(int(o.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		o.created = nil
		return fmt.Errorf("another run is writing to output %s; wait for it, or name another folder", o.dir)
	}
	if _, err := o.earlierParts(); err != nil {
		return err
	}
	staging := filepath.Join(o.dir, stagingName)
	if err := cmp.Or(os.RemoveAll(staging), os.Mkdir(staging, 0o777)); err != nil {
		return pathError("output "+o.dir, err)
	}
	return nil
}

// earlierParts returns the names of the files of an earlier result, and fails
// if the folder holds anything else but hidden files, which are left alone.
func (o *Output) earlierParts() (names []string, err error) {
	entries, err := os.ReadDir(o.dir)
	if err != nil {
		return nil, pathError("output "+o.dir, err)
	}
	for _, entry := range entries {
		if entry.Name()[0] == '.' {
			continue
		}
		if !entry.Type().IsRegular() || !isResultPart(filepath.Join(o.dir, entry.Name())) {
			return nil, fmt.Errorf("output %s holds %q, which is not part of an earlier result; name a new or empty folder", o.dir, entry.Name())
		}
		names = append(names, entry.Name())
	}
	return names, nil
}

// isResultPart reports whether WritePart wrote the file, under this very name.
func isResultPart(path string) bool {
	var rank int
	err := (&part{path: path}).guard(func() error {
		file, err := parquetfile.Open(path)
		if err == nil {
			rank, err = strconv.Atoi(file.Property(rankKey))
		}
		return err
	})
	return err == nil && filepath.Base(path) == partName(rank)
}

// WritePart writes one rank's rows for the [Output] at dir, from any process
// that sees the folder. Every rank must write its part, even with no rows. Each
// record becomes a row group and is then released.
func WritePart(dir string, rank int, schema *arrow.Schema, records iter.Seq2[arrow.Record, error]) error {
	path := stagedPath(dir, rank)
	out, err := os.Create(path + ".part")
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("rank %d does not find the output folder %s as it was prepared; on several machines it must be on a shared file system", rank, dir)
	}
	if err != nil {
		return pathError("output "+dir, err)
	}
	err = parquetfile.Write(out, schema.Fields(), map[string]string{rankKey: strconv.Itoa(rank)}, records)
	if err = cmp.Or(err, out.Sync(), out.Close()); err == nil {
		err = os.Rename(out.Name(), path)
	}
	if err != nil {
		os.Remove(out.Name())
		return pathError("output "+filepath.Join(dir, partName(rank)), err)
	}
	return nil
}

// Commit puts the parts of ranks 0 to workers-1 in place of any earlier result.
// If it fails, the folder is as it was.
func (o *Output) Commit(workers int) error {
	if o.lock == nil {
		return fmt.Errorf("output %s was already committed or discarded", o.dir)
	}
	defer o.Discard()
	earlier, err := o.earlierParts()
	if err != nil {
		return err
	}
	var moves [][2]string
	for _, name := range earlier {
		moves = append(moves, [2]string{filepath.Join(o.dir, name), filepath.Join(o.dir, stagingName, name+".old")})
	}
	for rank := range workers {
		if !exists(stagedPath(o.dir, rank)) {
			return fmt.Errorf("output %s is not written: the part of rank %d is missing", o.dir, rank)
		}
		moves = append(moves, [2]string{stagedPath(o.dir, rank), filepath.Join(o.dir, partName(rank))})
	}
	for i, move := range moves {
		if err := os.Rename(move[0], move[1]); err != nil {
			for _, done := range slices.Backward(moves[:i]) {
				_ = os.Rename(done[1], done[0]) // the first error is the one to report
			}
			return fmt.Errorf("output %s is not written: %w", o.dir, err)
		}
	}
	o.created = nil
	return nil
}

// Discard removes the parts that were not committed, and the folders that
// CreateOutput made. After Commit it does nothing, so it can be deferred.
func (o *Output) Discard() {
	if o.lock != nil {
		os.RemoveAll(filepath.Join(o.dir, stagingName))
		o.release()
	}
}

func (o *Output) release() {
	for _, dir := range o.created {
		os.Remove(dir) // fails, as it should, unless the folder is empty
	}
	if o.lock != nil {
		o.lock.Close()
	}
	o.lock, o.created = nil, nil
}
