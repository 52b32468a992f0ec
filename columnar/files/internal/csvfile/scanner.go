package csvfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

// Limits of a row. They also stop a quote that is never closed, or a file that is no
// table, from taking memory without end.
const (
	maxRowBytes = 256 << 20
	maxCells    = 1_000_000
)

var errTooWide = errors.New("has more than 1,000,000 cells, which is the limit")

// quotingCure ends an error that another rule for quotes could explain.
const quotingCure = `if quotes are written \", as by Spark, give --quoting backslash, ` +
	`and if they are plain text, --quoting none`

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
	dialect   Dialect

	cells      []cell // of the current row, valid until the next
	line       int64  // on which the current row starts
	legacyLine int64  // of the first cell that was not UTF-8, or 0

	linesRead int64
	searched  int    // bytes of the next line that are known to hold no line end
	rest      []byte // of the current line, with its line end
	text      []byte // holds the cells
}

func newScanner(in io.Reader, separator byte, dialect Dialect) *scanner {
	s := &scanner{lines: bufio.NewScanner(in), separator: separator, dialect: dialect}
	s.lines.Buffer(make([]byte, 64<<10), maxRowBytes)
	s.lines.Split(s.splitLines)
	return s
}

// splitLines keeps line ends, which may be part of a quoted cell. A long line is offered
// again after each read, and only its new part is searched.
func (s *scanner) splitLines(data []byte, atEOF bool) (int, []byte, error) {
	end := len(data)
	if i := bytes.IndexAny(data[s.searched:], "\r\n"); i >= 0 {
		end = s.searched + i
	}
	if bytes.HasPrefix(data[end:], []byte("\r\n")) {
		end++
	}
	// A carriage return at the very end may be the first half of a pair.
	if undecided := end == len(data) || end == len(data)-1 && data[end] == '\r'; undecided && !atEOF || len(data) == 0 {
		s.searched = end
		return 0, nil, nil
	}
	end, s.searched = min(end+1, len(data)), 0
	return end, data[:end], nil
}

func (s *scanner) readLine() error {
	if !s.lines.Scan() {
		switch err := s.lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			return fmt.Errorf("line %d is longer than 256 MiB, which is the limit; save the table as Parquet",
				s.linesRead+1)
		case err != nil:
			return fmt.Errorf("line %d cannot be read, so the file is damaged or cut short: %w", s.linesRead+1, err)
		}
		return io.EOF
	}
	s.linesRead++
	s.rest = s.lines.Bytes()
	for bytes.HasPrefix(s.rest, []byte(byteOrderMark)) { // files that were joined end to end have one each
		s.rest = s.rest[len(byteOrderMark):]
	}
	if name := s.dialect.Encoding; name != "" && bytes.ContainsRune(s.rest, utf8.RuneError) {
		// Different keys would become one.
		return fmt.Errorf("line %d has bytes that are no text in %s; give the file's own --encoding", s.linesRead, name)
	}
	if bytes.IndexByte(s.rest, 0) >= 0 {
		return fmt.Errorf(
			"line %d holds binary data: the file is damaged, or is not Parquet, Arrow IPC, CSV or TSV; "+
				"UTF-16 may need --encoding",
			s.linesRead)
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
		if len(s.cells) == maxCells {
			return fmt.Errorf("line %d %w", s.line, errTooWide)
		}
		for len(s.rest) > 0 && s.rest[0] == ' ' {
			s.rest = s.rest[1:]
		}
		start := len(s.text)
		// Spreadsheets are told to keep leading zeros by ="007".
		quoted := s.dialect.Quoting != NoQuoting &&
			(bytes.HasPrefix(s.rest, []byte(`"`)) || bytes.HasPrefix(s.rest, []byte(`="`)))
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
			return fmt.Errorf(
				"line %d: %.20q follows a closing quote; a quote inside a quoted value must be doubled; %s",
				s.linesRead, bare, quotingCure)
		}
		s.text = append(s.text, bare...)
		s.cells = append(s.cells, cell{s.toUTF8(slices.Clip(s.text[start:])), quoted})
	}
	return nil
}

// takeQuoted appends a quoted value to s.text, reading more lines as needed.
func (s *scanner) takeQuoted() error {
	_, s.rest, _ = bytes.Cut(s.rest, []byte(`"`))
	special := `"`
	if s.dialect.Quoting == BackslashQuoting {
		special = `"\`
	}
	for {
		if i := bytes.IndexAny(s.rest, special); i >= 0 {
			s.text, s.rest = append(s.text, s.rest[:i]...), s.rest[i:]
			switch first, second := s.rest[0], s.rest[1:min(2, len(s.rest))]; {
			case string(second) == `"` || first == '\\' && string(second) == `\`:
				s.text, s.rest = append(s.text, second...), s.rest[2:]
			case first == '\\': // before any other character it stands for itself
				s.text, s.rest = append(s.text, first), s.rest[1:]
			default:
				s.rest = s.rest[1:]
				return nil
			}
			continue
		}
		s.text = append(s.text, s.rest...)
		err := s.readLine()
		if errors.Is(err, io.EOF) || len(s.text) > maxRowBytes {
			return fmt.Errorf("line %d opens a quote that is never closed; the file may be cut short; %s",
				s.line, quotingCure)
		}
		if err != nil {
			return err
		}
	}
}

// toUTF8 reads a cell that is not UTF-8 as Windows-1252.
func (s *scanner) toUTF8(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	s.legacyLine = cmp.Or(s.legacyLine, s.line)
	return fromWindows1252(text)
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
