package text

import (
	"bytes"
	"slices"
	"strings"
	"time"
)

var dateSeparators = []string{"-", "/", ". ", ".", ", ", " "}

// A moment is a scanned date, time of day, or both.
type moment struct {
	time     time.Time // a lone time of day falls on 1970-01-01
	hasClock bool
	zoned    bool
}

// A cursor takes the pieces of a date from the front of a cell. A piece that
// is not there sets failed.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) number(minDigits, maxDigits, largest int) int {
	count, value := min(countDigits(c.rest), maxDigits), 0
	for _, digit := range c.rest[:count] {
		value = 10*value + int(digit-'0')
	}
	c.rest, c.failed = c.rest[count:], c.failed || count < minDigits || value > largest
	return value
}

// skip takes prefix, in either case, if it is there.
func (c *cursor) skip(prefix string) bool {
	found := len(c.rest) >= len(prefix) && strings.EqualFold(string(c.rest[:len(prefix)]), prefix)
	if found {
		c.rest = c.rest[len(prefix):]
	}
	return found
}

func (c *cursor) separator() {
	c.failed = c.failed || !slices.ContainsFunc(dateSeparators, c.skip)
}

func (c *cursor) month() int {
	if countDigits(c.rest) == 0 {
		for month := time.January; month <= time.December; month++ {
			if c.skip(month.String()) || c.skip(month.String()[:3]) {
				return int(month)
			}
		}
	}
	return c.number(1, 2, 12)
}

// scanDate reads a date with a four-digit year in the given order, and perhaps
// a time of day after it.
func scanDate(cell []byte, order reading) (moment, bool) {
	c := cursor{rest: cell}
	var year, month, day int
	switch order {
	case yearFirst:
		year = c.number(4, 4, 9999)
		c.separator()
		month = c.month()
		c.separator()
		day = c.number(1, 2, 31)
	case dayFirst:
		day = c.number(1, 2, 31)
		c.separator()
		month = c.month()
		c.separator()
		year = c.number(4, 4, 9999)
	default:
		month = c.month()
		c.failed = c.failed || countDigits(cell) > 0 && bytes.HasPrefix(c.rest, []byte(".")) // nobody writes 12.31.2024
		c.separator()
		day = c.number(1, 2, 31)
		c.separator()
		year = c.number(4, 4, 9999)
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if c.failed || month == 0 || date.Day() != day {
		return moment{}, false
	}
	if len(c.rest) == 0 {
		return moment{time: date}, true
	}
	if !c.skip("T") && !c.skip(", ") && !c.skip(" ") {
		return moment{}, false
	}
	m := moment{time: date.Add(c.clock()), hasClock: true}
	if m.zoned = len(c.rest) > 0; m.zoned {
		m.time = m.time.Add(-c.zone())
	}
	return m, !c.failed && len(c.rest) == 0
}

// scanClock reads a time of day. It needs seconds or AM or PM, since 12:30
// could as well be minutes and seconds, or a score.
func scanClock(cell []byte) (moment, bool) {
	c := cursor{rest: cell}
	m := moment{time: time.Unix(0, 0).Add(c.clock()), hasClock: true}
	return m, !c.failed && len(c.rest) == 0 && len(cell) > len("12:30")
}

func (c *cursor) clock() time.Duration {
	hour := c.number(1, 2, 23)
	c.failed = c.failed || !c.skip(":")
	clock := time.Duration(c.number(2, 2, 59)) * time.Minute
	if c.skip(":") {
		clock += time.Duration(c.number(2, 2, 59)) * time.Second
		if c.skip(".") || c.skip(",") {
			digits := countDigits(c.rest)
			fraction := c.number(1, 9, 1e9)
			for range 9 - digits {
				fraction *= 10
			}
			clock += time.Duration(fraction)
		}
	}
	_ = c.skip(" ") || c.skip("\u202f")
	if pm := c.skip("PM"); pm || c.skip("AM") {
		c.failed = c.failed || hour < 1 || hour > 12
		if hour %= 12; pm {
			hour += 12
		}
		c.skip(" ")
	}
	return clock + time.Duration(hour)*time.Hour
}

func (c *cursor) zone() time.Duration {
	if c.skip("Z") || c.skip("UTC") || c.skip("GMT") {
		return 0
	}
	west := c.skip("-")
	c.failed = c.failed || !west && !c.skip("+")
	offset := time.Duration(c.number(2, 2, 23)) * time.Hour
	if c.skip(":") || len(c.rest) > 0 {
		offset += time.Duration(c.number(2, 2, 59)) * time.Minute
	}
	if west {
		return -offset
	}
	return offset
}
