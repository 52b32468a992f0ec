// Package text finds the type of a column whose values are written as text,
// such as a CSV column or the values in Hive folder names, and parses them.
//
// Every value is observed before any is parsed. A column starts with all
// readings open, and each value closes those it does not fit. A column with
// none left stays text, so a type is never chosen that would lose a value.
package text

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// A reading is one way to understand a cell, or a set of such ways.
type reading uint8

const (
	decimalPoint reading = 1 << iota // 1,234.5
	decimalComma                     // 1.234,5
	boolean
	yearFirst
	dayFirst
	monthFirst
	clock

	numbers = decimalPoint | decimalComma
	dates   = yearFirst | dayFirst | monthFirst
	every   = numbers | boolean | dates | clock
)

// blanks stand for a missing value among numbers or dates, in any case, but
// for themselves among text.
var blanks = []string{"", "NA", "N/A", "#N/A", "NaN", "NaT", "<NA>", "null", "None", "-"}

// A Column gathers what the values of one column of one file have in common.
// The zero value has seen none.
type Column struct {
	// NoBlanks says that the user has named all the words that stand for a missing value.
	NoBlanks bool

	closed reading
	values int64 // not counting blanks
	blank  bool  // one of the blanks was seen
	digits [2]digits
	times  times
	codes  codes

	afterMisfit, numbersAfterMisfit int64 // values in a sample of those that follow it

	misfit  Example // the value that closed the last reading
	twofold Example // the first value that two open readings take differently
	scratch number
}

// An Example is a value and where it stands.
type Example struct {
	Value string
	Line  int64 // 0 outside a file
}

func (e Example) String() string {
	if e.Line == 0 {
		return fmt.Sprintf("%.60q", e.Value)
	}
	return fmt.Sprintf("%.60q on line %d", e.Value, e.Line)
}

// digits describes numbers under one decimal mark.
type digits struct {
	whole, fraction int  // the most seen
	inexact         bool // some have an exponent or are infinite
	beyondInt64     bool // some whole ones are
	beyondFloat64   bool // some whole ones would be rounded by it
}

// times describes dates and times of day.
type times struct {
	clock, zoned, local, nanoseconds, beyondNanoseconds bool
}

// codes describes a column in which every value is digits, such as 01 to 12.
type codes struct {
	ruledOut          bool
	shortest, longest int // 0 before the first value
}

func (c *codes) observe(cell []byte) {
	const int64Digits = 18
	c.ruledOut = c.ruledOut || len(cell) == 0 || len(cell) > int64Digits || countDigits(cell) < len(cell)
	if !c.ruledOut {
		c.shortest, c.longest = min(cmp.Or(c.shortest, len(cell)), len(cell)), max(c.longest, len(cell))
	}
}

// AllDigits reports whether the columns can be parsed as int64, although leading zeros
// may make them text, and whether all values have the same number of digits.
func AllDigits(columns []*Column) (all, equallyLong bool) {
	shortest, longest := math.MaxInt, 0
	for _, c := range columns {
		if c.codes.ruledOut {
			return false, false
		}
		shortest, longest = min(shortest, cmp.Or(c.codes.shortest, shortest)), max(longest, c.codes.longest)
	}
	return true, shortest >= longest
}

func (c *Column) isBlank(cell []byte) bool {
	if c.NoBlanks {
		return len(cell) == 0
	}
	return len(cell) <= len("#N/A") && countDigits(cell) == 0 &&
		slices.ContainsFunc(blanks, func(blank string) bool { return strings.EqualFold(blank, string(cell)) })
}

// Observe takes account of a cell that is not null.
func (c *Column) Observe(cell []byte, line int64) {
	c.codes.observe(cell)
	if c.closed == every {
		c.sampleText(cell)
		return
	}
	trimmed := bytes.TrimSpace(cell)
	if c.isBlank(trimmed) {
		c.blank = true
		return
	}
	c.values++
	var wholeDigits [2]int
	var instants [2]int64
	for open := every &^ c.closed; open != 0; open &= open - 1 {
		r := open & -open
		var fits bool
		switch index := bits.TrailingZeros8(uint8(r)); r {
		case decimalPoint, decimalComma:
			if fits = c.scratch.scan(trimmed, markOf(r)); fits {
				c.digits[index].observe(&c.scratch)
				wholeDigits[index] = c.scratch.whole
			}
		case boolean:
			_, fits = scanBoolean(trimmed)
		default:
			var m moment
			if m, fits = scanMoment(trimmed, r); fits {
				c.times.observe(m)
				instants[index%2] = m.time.Unix()
			}
		}
		if !fits {
			c.closed |= r
		}
	}
	twoNumbers := c.closed&numbers == 0 && wholeDigits[0] != wholeDigits[1]
	twoDates := c.closed&(dayFirst|monthFirst) == 0 && instants[0] != instants[1]
	if (twoNumbers || twoDates) && c.twofold.Value == "" {
		c.twofold = Example{string(cell), line}
	}
	if c.closed == every {
		c.misfit = Example{string(cell), line}
	}
}

func (c *Column) sampleText(cell []byte) {
	const sample = 100
	if c.afterMisfit < sample {
		c.afterMisfit++
		if c.scratch.scan(cell, '.') || c.scratch.scan(cell, ',') {
			c.numbersAfterMisfit++
		}
	}
}

func markOf(r reading) byte {
	if r == decimalComma {
		return ','
	}
	return '.'
}

func scanBoolean(cell []byte) (value, ok bool) {
	value = bytes.EqualFold(cell, []byte("true"))
	return value, value || bytes.EqualFold(cell, []byte("false"))
}

func scanMoment(cell []byte, r reading) (moment, bool) {
	if r == clock {
		return scanClock(cell)
	}
	return scanDate(cell, r)
}

func (d *digits) observe(n *number) {
	const safeDigits = 15 // any float64 holds this many
	d.whole, d.fraction, d.inexact = max(d.whole, n.whole), max(d.fraction, n.fraction), d.inexact || n.inexact
	if n.whole > safeDigits && !n.inexact {
		d.beyondFloat64 = true
		if _, err := strconv.ParseInt(string(n.plain), 10, 64); err != nil {
			d.beyondInt64 = true
		}
	}
}

func (t *times) observe(m moment) {
	const reach = math.MaxInt64 / 1_000_000_000
	t.clock, t.zoned, t.local = t.clock || m.hasClock, t.zoned || m.zoned, t.local || !m.zoned
	t.nanoseconds = t.nanoseconds || m.time.Nanosecond()%1000 != 0
	t.beyondNanoseconds = t.beyondNanoseconds || max(m.time.Unix(), -m.time.Unix()) >= reach
}

// Settle decides between the readings that the columns of one file still have
// open. A column whose 1.234 or 01/02/2024 could mean two things follows the
// columns that leave no doubt. Failing those, 1.234 has a decimal point unless
// the file is of a kind that commonly has decimal commas.
func Settle(columns []*Column, commasLikely bool) {
	var certain reading
	for _, c := range columns {
		if open := every &^ c.closed; bits.OnesCount8(uint8(open)) == 1 {
			certain |= open
		}
	}
	for _, c := range columns {
		open := every &^ c.closed
		switch {
		case c.values == 0 || bits.OnesCount8(uint8(open)) < 2:
			continue
		case c.twofold.Value == "":
			open &= -open
		case bits.OnesCount8(uint8(open&certain)) == 1:
			open &= certain
		case open == numbers && !commasLikely && strings.Contains(c.twofold.Value, "."):
			open = decimalPoint
		}
		c.closed = every &^ open
	}
}

// Doubt explains a settled column whose values could mean two things, and how
// to write them so that they cannot. It returns "" for any other column.
func (c *Column) Doubt() string {
	switch open := every &^ c.closed; {
	case c.values == 0:
	case open == numbers:
		return fmt.Sprintf("%s may have a decimal mark or a thousands separator; write numbers as 1234 or 1.2340",
			c.twofold)
	case open == dayFirst|monthFirst:
		return fmt.Sprintf("%s may have the day or the month first; write dates as 2024-12-31", c.twofold)
	}
	return ""
}

// Misfit returns the value that made the column text, if one did, and whether
// it is a stray: most values around it have a type.
func (c *Column) Misfit() (e Example, stray bool) {
	typed := c.values - 1 + c.numbersAfterMisfit
	return c.misfit, c.closed == every && 2*typed > c.values+c.afterMisfit
}
