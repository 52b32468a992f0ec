// Package escape keeps users' text, such as the names of files, columns and cases,
// from acting on a terminal or a shell.
package escape

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line makes text safe on one line of any format: line breaks, terminal
// escapes and other characters that do not print are spelt out as in Go.
func Line(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, hidden) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if hidden(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func hidden(r rune) bool { return !unicode.IsGraphic(r) }

// Text is Line for text that may have several lines, and tabs.
func Text(text string) string {
	return betweenBreaks.ReplaceAllStringFunc(text, Line)
}

var betweenBreaks = regexp.MustCompile(`[^\n\t]+`)

// Writer passes what is written to it through Text. No character may be split
// between two writes.
type Writer struct{ To io.Writer }

func (w Writer) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.To, Text(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

var bareWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Shell joins a command into one line that a shell splits back into the same
// arguments.
func Shell(command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		switch {
		case bareWord.MatchString(word):
			words[i] = word
		case Line(word) == word:
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		default:
			words[i] = dollarQuote(word)
		}
	}
	return strings.Join(words, " ")
}

func dollarQuote(word string) string {
	var out strings.Builder
	for _, c := range []byte(word) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&out, `\%03o`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return "$'" + out.String() + "'"
}
