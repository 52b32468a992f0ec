package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
	"github.com/shufflebench/shufflebench/internal/atomicfile"
	"github.com/shufflebench/shufflebench/internal/tablefiles"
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
	return filepath.Join(atomicfile.RealPath(dir), stagingName, partName(rank))
}

// An Output is a folder that is about to receive a result. One process creates
// it before the run, every rank calls [WritePart], and the first process then
// calls Commit. Until then the folder shows no new Parquet file, and an earlier
// result in it stays whole.
type Output struct {
	dir     string
	real    string   // dir as an absolute path without links
	created []string // folders made for it, deepest first
	lock    *os.File // nil once committed or discarded
}

// CreateOutput claims dir, which must be new, empty, or hold nothing but an
// earlier result, and must not hold or lie inside any of the inputs. It also
// refuses an input with a value that Parquet cannot store.
func CreateOutput(dir string, inputs ...*Source) (_ *Output, err error) {
	defer keepToOneLine(&err)
	if dir == "" {
		return nil, errors.New("the path of the output folder is empty")
	}
	for _, input := range inputs {
		if err := input.checkApartFrom(dir); err != nil {
			return nil, err
		}
		if err := input.checkStorable(); err != nil {
			return nil, err
		}
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("output %s is a file; name a folder, which gets a Parquet file for each worker", dir)
	}
	o := &Output{dir: dir, real: atomicfile.RealPath(dir)}
	missing := filepath.Clean(dir)
	for ; !exists(missing) && missing != filepath.Dir(missing); missing = filepath.Dir(missing) {
		o.created = append(o.created, missing)
	}
	if err := o.claim(); err != nil {
		o.release()
		return nil, err
	}
	return o, nil
}

// checkApartFrom refuses an output folder that holds a file of the table, or
// whose files would become part of the table when it is next read.
func (s *Source) checkApartFrom(dir string) error {
	for _, file := range s.files {
		if tablefiles.IsWithin(file, dir) {
			return fmt.Errorf("output %s holds the input %s; name another folder", dir, file)
		}
	}
	if tablefiles.Members(s.path)(dir + "/" + partName(0)) {
		return fmt.Errorf("output %s would become part of the input %s; name a folder outside it", dir, s.path)
	}
	return nil
}

// checkStorable finds now what would otherwise fail after the whole run.
func (s *Source) checkStorable() error {
	none := func(func(arrow.Record, error) bool) {}
	if err := parquetfile.Write(io.Discard, s.Schema().Fields(), nil, none); err != nil {
		return fmt.Errorf("%s has a type that Parquet cannot store: %w; leave it out with --columns", s.path, err)
	}
	for _, c := range s.columns {
		for i, stated := range c.stated {
			if !parquetfile.CanFail(stated) {
				continue
			}
			err := s.parts[i].scan(c.positions[i], func(v vector.Vector) error {
				if err := parquetfile.CheckValues(v, stated); err != nil {
					return fmt.Errorf(
						"column %q: %w; store it as timestamps in milliseconds, or leave it out with --columns",
						c.field.Name, err)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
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
		return tablefiles.PathError("output "+o.dir, err)
	}
	// Some network file systems have no locks; that is no reason to refuse them.
	if errors.Is(syscall.Flock(int(o.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		o.created = nil
		return fmt.Errorf("another run is writing to output %s; wait for it, or name another folder", o.dir)
	}
	if err := o.finishInPlace(); err != nil { // of a run that was killed
		return tablefiles.PathError("output "+o.dir, err)
	}
	if err := o.checkReplaceable(); err != nil {
		return err
	}
	os.RemoveAll(o.twin()) // the folder above may be read-only, and then holds none
	if err := cmp.Or(os.RemoveAll(o.staging()), os.Mkdir(o.staging(), 0o777)); err != nil {
		return tablefiles.PathError("output "+o.dir, err)
	}
	return nil
}

// checkReplaceable fails if the folder holds anything but the files of an earlier
// result and hidden files, which are left alone.
func (o *Output) checkReplaceable() error {
	entries, err := os.ReadDir(o.dir)
	if err != nil {
		return tablefiles.PathError("output "+o.dir, err)
	}
	for _, entry := range entries {
		if entry.Name()[0] == '.' {
			continue
		}
		if !entry.Type().IsRegular() || !isResultPart(filepath.Join(o.dir, entry.Name())) {
			return fmt.Errorf(
				"output %s holds %q, which is not part of an earlier result; name a new or empty folder",
				o.dir, entry.Name())
		}
	}
	return nil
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
	if !exists(filepath.Join(dir, stagingName)) {
		return fmt.Errorf(
			"rank %d does not find the output folder %s as it was prepared; "+
				"on several machines it must be on a shared file system",
			rank, dir)
	}
	return atomicfile.Write(stagedPath(dir, rank), func(w io.Writer) error {
		return parquetfile.Write(w, schema.Fields(), map[string]string{rankKey: strconv.Itoa(rank)}, records)
	})
}

// Discard removes the parts that were not committed, and the folders that
// CreateOutput made. After Commit it does nothing, so it can be deferred.
func (o *Output) Discard() {
	if o.lock != nil && !exists(o.marker()) {
		os.RemoveAll(o.staging())
	}
	o.release()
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
