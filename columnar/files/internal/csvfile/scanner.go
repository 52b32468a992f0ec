package csvfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// maxRowBytes stops a quote that is never closed from swallowing a large file.
const maxRowBytes = 256 << 20

// A cell is one value of a row, in UTF-8. Unless it was quoted, the spaces
// around it are gone.
type cell struct {
	text   []byte
	quoted bool
}

// A scanner splits text into rows. Unlike encoding/csv it tells quoted cells
// from bare ones, takes a lone carriage return as a line end, and allows a
// quote inside a bare cell while still refusing one that is never closed.
type scanner struct {
	lines     *bufio.Scanner
	separator byte

	cells      []cell // of the current row, valid until the next
	line       int64  // on which the current row starts
	legacyLine int64  // of the first cell that was not UTF-8, or 0

	linesRead int64
	rest      []byte // of the current line, with its line end
	text      []byte // holds the cells
}

func newScanner(in io.Reader, separator byte) *scanner {
	s := &scanner{lines: bufio.NewScanner(in), separator: separator}
	s.lines.Buffer(make([]byte, 64<<10), maxRowBytes)
	s.lines.Split(splitLines)
	return s
}

// splitLines keeps line ends, which may be part of a quoted cell.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	for i, b := range data {
		if b == '\n' || b == '\r' && i+1 < len(data) && data[i+1] != '\n' {
			return i + 1, data[:i+1], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (s *scanner) readLine() error {
	if !s.lines.Scan() {
		if err := s.lines.Err(); err != nil {
			return fmt.Errorf("line %d cannot be read, so the file is damaged or cut short: %w", s.linesRead+1, err)
		}
		return io.EOF
	}
	s.linesRead++
	s.rest = bytes.TrimPrefix(s.lines.Bytes(), []byte(byteOrderMark))
	if bytes.IndexByte(s.rest, 0) >= 0 {
		return fmt.Errorf("line %d holds binary data: the file is damaged, or is not Parquet, Arrow IPC, CSV or TSV", s.linesRead)
	}
	if len(bytes.Trim(s.rest, "\x1a\r\n")) == 0 && bytes.HasPrefix(s.rest, []byte("\x1a")) { // DOS's end of file
		s.rest = nil
	}
	return nil
}

// next reads a row, or returns io.EOF.
func (s *scanner) next() error {
	if err := s.readLine(); err != nil {
		return err
	}
	s.line, s.cells, s.text = s.linesRead, s.cells[:0], s.text[:0]
	for more := true; more; {
		for len(s.rest) > 0 && s.rest[0] == ' ' {
			s.rest = s.rest[1:]
		}
		start := len(s.text)
		// Spreadsheets are told to keep leading zeros by ="007".
		quoted := bytes.HasPrefix(s.rest, []byte(`"`)) || bytes.HasPrefix(s.rest, []byte(`="`))
		if quoted {
			if err := s.takeQuoted(); err != nil {
				return err
			}
		}
		bare := s.rest
		end := bytes.IndexByte(s.rest, s.separator)
		if more = end >= 0; more {
			bare, s.rest = s.rest[:end], s.rest[end+1:]
		}
		bare = bytes.TrimSpace(bare)
		if quoted && len(bare) > 0 {
			return fmt.Errorf("line %d: %.20q follows a closing quote; a quote inside a quoted value must be doubled", s.linesRead, bare)
		}
		s.text = append(s.text, bare...)
		s.cells = append(s.cells, cell{s.toUTF8(slices.Clip(s.text[start:])), quoted})
	}
	return nil
}

// takeQuoted appends a quoted value to s.text, reading more lines as needed.
func (s *scanner) takeQuoted() error {
	_, s.rest, _ = bytes.Cut(s.rest, []byte(`"`))
	for {
		inside, after, closed := bytes.Cut(s.rest, []byte(`"`))
		s.text, s.rest = append(s.text, inside...), after
		switch {
		case closed && bytes.HasPrefix(after, []byte(`"`)):
			s.text, s.rest = append(s.text, '"'), after[1:]
			continue
		case closed:
			return nil
		}
		err := s.readLine()
		if errors.Is(err, io.EOF) || len(s.text) > maxRowBytes {
			return fmt.Errorf("line %d opens a quote that is never closed; the file may be cut short", s.line)
		}
		if err != nil {
			return err
		}
	}
}

// toUTF8 reads text that is not UTF-8 as Windows-1252, which is what
// spreadsheets on Western systems write, and which gives distinct bytes
// distinct characters.
func (s *scanner) toUTF8(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	if s.legacyLine == 0 {
		s.legacyLine = s.line
	}
	var converted []byte
	for _, b := range text {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b)
		}
		converted = utf8.AppendRune(converted, r)
	}
	return converted
}

// filled returns the number of cells that are not empty, and the number up to
// the last such cell.
func filled(cells []cell) (count, width int) {
	for i, c := range cells {
		if len(c.text) > 0 {
			count, width = count+1, i+1
		}
	}
	return count, width
}
