package csvfile

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
)

const (
	separators  = ",\t;|" // in order of preference
	sampleBytes = 1 << 20
	sampleRows  = 200
)

// separatorLine is the first line by which a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^"?sep=([[:punct:]\t])"?[\r\n]`)

// A layout is how a file is cut into cells, and where its table starts.
type layout struct {
	separator byte
	// headerLine is where the header is, or the first row of a file that has none.
	headerLine int64
	// named says that the first line names the separator.
	named bool
}

// A sampleRow is what choosing a header needs to know of a row.
type sampleRow struct {
	line          int64
	cells         int
	filled, width int // as function filled counts them
	keys          int // cells that name a key
}

// findLayout tries each separator on the start of the text. The best gives a
// header that names keys, then rows that agree with the header, then columns.
func findLayout(in io.Reader, dialect Dialect, isKey func(name string) bool) (layout, error) {
	sample, err := io.ReadAll(io.LimitReader(in, sampleBytes))
	if err != nil && len(sample) == 0 {
		return layout{}, err
	}
	candidates, firstLine := []byte(separators), int64(1)
	if match := separatorLine.FindSubmatch(bytes.TrimLeft(sample, byteOrderMark)); match != nil {
		candidates, firstLine = match[1], 2
	}
	var best layout
	var bestScore []int
	var firstErr error
	for _, separator := range candidates {
		rows, err := sampleWith(newScanner(bytes.NewReader(sample), separator, dialect), firstLine, isKey)
		if errors.Is(err, errTooWide) && len(rows) == 0 {
			return layout{}, err
		}
		firstErr = cmp.Or(firstErr, err)
		if len(rows) == 0 {
			continue
		}
		if !dialect.NoHeader {
			rows = rows[findHeader(rows):]
		}
		header, agreeing := rows[0], 0
		for _, row := range rows {
			if row.cells >= header.width && row.width <= header.cells {
				agreeing++
			}
		}
		score := []int{header.keys, min(header.cells, 2), 100 * agreeing / len(rows), header.filled}
		if slices.Compare(score, bestScore) > 0 {
			best, bestScore = layout{separator: separator, headerLine: header.line, named: firstLine > 1}, score
		}
	}
	switch {
	case bestScore != nil:
		return best, nil
	case firstErr != nil:
		return best, firstErr
	}
	return best, errors.New("the file is empty; a table with no rows still needs its header")
}

// sampleWith returns the first rows that are not blank, and the error, if any,
// that ended them early.
func sampleWith(s *scanner, firstLine int64, isKey func(string) bool) ([]sampleRow, error) {
	var rows []sampleRow
	var failure error
	for len(rows) < sampleRows && s.lines.Err() == nil {
		err := s.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil { // a title need not be valid CSV; the full pass reports errors in the table
			failure = cmp.Or(failure, err)
			continue
		}
		row := sampleRow{line: s.line, cells: len(s.cells)}
		if row.filled, row.width = filled(s.cells); row.filled == 0 || row.line < firstLine {
			continue
		}
		for _, c := range s.cells {
			if !s.dialect.NoHeader && len(c.text) > 0 && isKey(string(c.text)) {
				row.keys++
			}
		}
		rows = append(rows, row)
	}
	return rows, failure
}

// findHeader returns the index of the header among rows: of those as wide as
// most rows, the first that names the most keys. With no key in sight, it is
// the first whose cells are nearly all filled, unlike a title's.
func findHeader(rows []sampleRow) int {
	widths, usual, fullest := map[int]int{}, 0, 0
	for _, row := range rows {
		if widths[row.cells]++; widths[row.cells] >= widths[usual] {
			usual = row.cells
		}
	}
	header := -1
	for i, row := range rows {
		if row.cells == usual {
			fullest = max(fullest, row.filled)
		}
		if row.keys > 0 && (header < 0 || row.keys > rows[header].keys) {
			header = i
		}
	}
	if header >= 0 {
		// A title may be a key's name and nothing else.
		for i := header + 1; i < len(rows) && rows[header].filled == rows[header].keys; i++ {
			if rows[i].keys == rows[header].keys && rows[i].filled > rows[header].filled {
				return i
			}
		}
		return header
	}
	return slices.IndexFunc(rows, func(row sampleRow) bool {
		return row.cells >= usual-1 && (row.filled == fullest || row.filled >= max(fullest-1, 2))
	})
}
