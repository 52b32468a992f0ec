package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-shellwords"
)

// value is a flag's argument: a parser, and the default as the help shows it.
type value struct {
	text string
	set  func(string) error
	// meaning is the parsed value, the same however it was spelt.
	meaning func() string
}

func (v *value) String() string { return v.text }
func (v *value) Type() string   { return "value" }

func (v *value) Set(text string) error {
	v.text = text
	return v.set(text)
}

// Value defines a flag that parse reads into *p. The help shows shown as the
// default, unless it is empty. The flag is a [Setting] of the run.
//
// Here and in the methods built on it, what *p holds beforehand is the default,
// and a `WORD` in usage names the argument.
func Value[T any](f *Flags, p *T, name, short, shown, usage string, parse func(string) (T, error)) *Setting {
	f.VarP(&value{text: shown, meaning: func() string { return fmt.Sprint(*p) }, set: func(text string) error {
		v, err := parse(text)
		if err == nil {
			*p = v
		}
		return err
	}}, name, short, usage)
	return newSetting(f, name, p)
}

// Count defines a flag for a whole number of at least minimum; see ParseCount.
func (f *Flags) Count(p *int64, name, short string, minimum int64, usage string) *Setting {
	return Value(f, p, name, short, unlessZero(*p), usage, func(text string) (int64, error) {
		return parseBetween(text, minimum, math.MaxInt64)
	})
}

// Between defines a flag for a small whole number from minimum to maximum.
func (f *Flags) Between(p *int, name, short string, minimum, maximum int, usage string) *Setting {
	return Value(f, p, name, short, unlessZero(int64(*p)), usage, func(text string) (int, error) {
		n, err := parseBetween(text, int64(minimum), int64(maximum))
		return int(n), err
	})
}

// Size defines a flag for a number of bytes; see ParseSize.
func (f *Flags) Size(p *int64, name, short, usage string) *Setting {
	return Value(f, p, name, short, unlessZero(*p), usage, ParseSize)
}

// Fraction defines a flag for a number from 0 to 1.
func (f *Flags) Fraction(p *float64, name, short, usage string) *Setting {
	return Value(f, p, name, short, strconv.FormatFloat(*p, 'g', -1, 64), usage, parseFraction)
}

// Duration defines a flag for a positive duration; a bare number is seconds.
func (f *Flags) Duration(p *time.Duration, name, short, usage string) *Setting {
	return Value(f, p, name, short, fmt.Sprintf("%gs", p.Seconds()), usage, parseDuration)
}

// Choice defines a flag for one of choices, in either case.
func (f *Flags) Choice(p *string, name, short, usage string, choices ...string) *Setting {
	return Value(f, p, name, short, *p, usage, func(text string) (string, error) {
		if text = strings.ToLower(text); slices.Contains(choices, text) {
			return text, nil
		}
		return "", fmt.Errorf("want one of %s", strings.Join(choices, ", "))
	})
}

// Text defines a flag for a path or other text. It refuses empty text, which is
// what a script passes when a variable is not set.
func (f *Flags) Text(p *string, name, short, usage string) *Setting {
	return Value(f, p, name, short, *p, usage, parseText)
}

func parseText(text string) (string, error) {
	if text == "" {
		return "", errors.New("it must not be empty")
	}
	return text, nil
}

// List defines a flag for a comma-separated list. Given again, it adds to the list.
func (f *Flags) List(p *[]string, name, short, usage string) *Setting {
	return Value(f, p, name, short, "", usage, func(text string) ([]string, error) {
		items := *p
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item == "" {
				return nil, errors.New("want a comma-separated list with no empty item")
			}
			items = append(items, item)
		}
		return items, nil
	})
}

// Switch defines a flag that takes no argument.
func (f *Flags) Switch(p *bool, name, short, usage string) *Setting {
	f.BoolVarP(p, name, short, *p, usage)
	return newSetting(f, name, p)
}

// Split cuts a line into words by a shell's rules for quotes. It expands
// nothing and runs nothing.
func Split(line string) ([]string, error) {
	parser := &shellwords.Parser{}
	split, err := parser.Parse(line)
	if err != nil || parser.Position >= 0 {
		return nil, fmt.Errorf("cannot split %q into words: close every quote, and quote any of ; & | < > ( )", line)
	}
	return split, nil
}

func parseBetween(text string, minimum, maximum int64) (int64, error) {
	n, err := ParseCount(text)
	switch {
	case err != nil:
		return 0, err
	case n < minimum:
		return 0, fmt.Errorf("it must be at least %d", minimum)
	case n > maximum:
		return 0, fmt.Errorf("it must be at most %d", maximum)
	}
	return n, nil
}

func unlessZero(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}
