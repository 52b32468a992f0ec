package external

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/files"
	"github.com/shufflebench/shufflebench/internal/parallel"
	"github.com/shufflebench/shufflebench/internal/sealed"
	"github.com/shufflebench/shufflebench/internal/verify"
)

// writeTables saves each part of both tables as an Arrow file, in a folder for each side.
func (w *worker) writeTables(in input) (paths [2][]string, err error) {
	for rank := 0; rank < w.spec.Workers && err == nil; rank++ {
		err = in.withPart(rank, func(tables pair) error {
			for side, table := range tables {
				w.inputBytes += table.Bytes()
				plain, err := w.join.table(side, table, w.CPUs)
				if err != nil {
					return err
				}
				path := filepath.Join(w.folder(side), fmt.Sprintf("%d.arrow", rank))
				if err := writeArrow(path, plain); err != nil {
					return fmt.Errorf("saving the tables for the engine: %w; set TMPDIR to a folder with room", err)
				}
				paths[side] = append(paths[side], path)
			}
			return nil
		})
	}
	return paths, err
}

func (w *worker) folder(side int) string { return filepath.Join(w.spec.Scratch, sideNames[side]) }

func writeArrow(path string, table *columnar.Table) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	writer, err := ipc.NewFileWriter(file, ipc.WithSchema(table.Schema()))
	if err != nil {
		return err
	}
	for record, err := range table.Records() {
		if err == nil {
			err = writer.Write(record)
		}
		if err != nil {
			return err
		}
	}
	return writer.Close()
}

// newChecker works out the answer from the very files that the engine loads.
func (w *worker) newChecker() (_ *verify.ResultChecker, err error) {
	var mapped parallel.Memory
	defer func() { err = errors.Join(err, mapped.Free()) }()
	var tables pair
	for side := range tables {
		source, err := files.Open(w.folder(side), files.Options{})
		if err != nil {
			return nil, err
		}
		if tables[side], err = sealed.Open(source)(0, 1, w.CPUs).Table(&mapped); err != nil {
			return nil, err
		}
	}
	return verify.NewResultChecker(w.Group, w.join.Join, w.CPUs, tables)
}

// checkResult checks the file that the engine has written, a piece at a time, and removes it.
func (w *worker) checkResult(path string) error {
	defer w.Group.Enter(w.Group.Enter("check"))
	source, err := files.Open(path, files.Options{})
	if err != nil {
		return err
	}
	const threadRows = 1 << 20
	pieces := int(source.Rows()/int64(threadRows*w.CPUs)) + 1
	for i := range pieces {
		var mapped parallel.Memory
		piece, err := sealed.Open(source)(i, pieces, w.CPUs).Table(&mapped)
		if err == nil {
			err = w.checker.Add(piece)
		}
		if err := errors.Join(err, mapped.Free()); err != nil {
			return err
		}
		w.Group.Progress()
	}
	return errors.Join(w.checker.Verify(), os.Remove(path))
}
