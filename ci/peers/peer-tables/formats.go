package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/shufflebench/shufflebench/columnar/files"
)

// A writer makes the folder dir, with a file for each part.
type writer func(dir string, schema *arrow.Schema, parts []records) error

func writeParquet(dir string, schema *arrow.Schema, parts []records) error {
	output, err := files.CreateOutput(dir)
	if err != nil {
		return err
	}
	defer output.Discard()
	for rank, part := range parts {
		if err := files.WritePart(dir, rank, schema, part); err != nil {
			return err
		}
	}
	return output.Commit(len(parts))
}

func writeArrow(dir string, schema *arrow.Schema, parts []records) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for rank, part := range parts {
		file, err := os.Create(filepath.Join(dir, fmt.Sprintf("part-%05d.arrow", rank)))
		if err != nil {
			return err
		}
		if err := errors.Join(writeArrowFile(file, schema, part), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func writeArrowFile(file *os.File, schema *arrow.Schema, part records) error {
	w, err := ipc.NewFileWriter(file, ipc.WithSchema(schema))
	if err != nil {
		return err
	}
	for record, err := range part {
		if err != nil {
			return err
		}
		if err := w.Write(record); err != nil {
			return err
		}
		record.Release()
	}
	return w.Close()
}
