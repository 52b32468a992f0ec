package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/workload/sendrecv"
)

const csvShape = "give a row for each sender and a column for each receiver, with no header and no labels"

// separatorOf returns what separates the cells of a file that begins with start. A size has no semicolon, and a
// spreadsheet that writes those may write a comma within a number.
func separatorOf(start []byte) rune {
	switch {
	case bytes.ContainsRune(start, ';'):
		return ';'
	case bytes.ContainsRune(start, '\t') && !bytes.ContainsRune(start, ','):
		return '\t'
	}
	return ','
}

// decodeCSV reads a square matrix of sizes.
func decodeCSV(text io.Reader, separator rune) (traffic sendrecv.Traffic, _ error) {
	reader := csv.NewReader(text)
	// Trimming would take the tab after an empty cell for a space.
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	for {
		cells, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF):
			return traffic, checkSquare(traffic)
		case errors.As(err, new(*csv.ParseError)):
			return nil, fmt.Errorf("%w; save it as CSV, with commas between the sizes", err)
		case err != nil:
			return nil, err
		case strings.TrimSpace(strings.Join(cells, "")) == "": // a spreadsheet saves an empty row as commas
			continue
		case max(len(cells), len(traffic)+1) > harness.MaxWorkers:
			return nil, fmt.Errorf("it has more than %d rows or columns, which is the most workers of a job",
				harness.MaxWorkers)
		}
		line, _ := reader.FieldPos(0)
		row := make([]int64, len(cells))
		for i, cell := range cells {
			if row[i], err = parseCell(strings.TrimSpace(cell)); err != nil {
				if len(traffic) == 0 || i == 0 { // where a header or a label would stand
					err = fmt.Errorf("%w; %s", err, csvShape)
				}
				return nil, fmt.Errorf("line %d, column %d holds %.40q: %w", line, i+1, cell, err)
			}
		}
		if len(traffic) > 0 && len(row) != len(traffic[0]) {
			return nil, fmt.Errorf("the first row has %d columns, but line %d has %d; "+
				"write 0 for a pair that sends nothing, and no commas within a number", len(traffic[0]), line, len(row))
		}
		traffic = append(traffic, row)
	}
}

func checkSquare(traffic sendrecv.Traffic) error {
	switch {
	case len(traffic) == 0:
		return errors.New("the file is empty; " + csvShape)
	case len(traffic) != len(traffic[0]):
		return fmt.Errorf("the matrix is %d by %d (rows by columns), not square; %s",
			len(traffic), len(traffic[0]), csvShape)
	case len(traffic) == 1:
		return errors.New("a matrix of one cell is for one worker, and an all-to-all needs at least 2; " + csvShape)
	}
	return nil
}

// grouped matches a number whose digits are in groups of three. Of those, ParseSize
// would take 64.000 for 64 bytes, where much of the world means 64,000.
var grouped = regexp.MustCompile(`^[1-9]\d{0,2}([.,' ]\d{3})+$`)

func parseCell(cell string) (int64, error) {
	switch {
	case cell == "":
		return 0, errors.New("the cell is empty; write 0 for a pair that sends nothing, and end no line with a comma")
	case strings.Contains(cell, "\r"):
		return 0, errors.New("its lines end in a bare carriage return; save it as plain CSV, not as Macintosh CSV")
	case grouped.MatchString(cell):
		return 0, errors.New("write whole bytes with no separator of thousands and no decimals, as in 64000 or 64kB")
	case strings.ContainsAny(cell, ",;\t"):
		return 0, errors.New("separate all sizes by commas, or all by semicolons or by tabs, " +
			"and write decimals with a point")
	case len(cell) > 1 && cell[0] == '-':
		return 0, errors.New("a size cannot be negative")
	}
	return cli.ParseSize(cell)
}
