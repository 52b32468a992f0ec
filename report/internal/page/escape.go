package page

import (
	"fmt"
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

// wordJoiner is invisible and stops GitHub from reading "@name" as a mention
// or "#12" as a link, which a backslash does not.
const wordJoiner = "&#8288;"

// markdownText escapes text so that GitHub's Markdown shows it as it is.
func markdownText(text string) string {
	text = Line(text)
	var out strings.Builder
	for i := range len(text) {
		c := text[i]
		switch {
		case c == '_' && i > 0 && alphanumeric(text, i-1) && alphanumeric(text, i+1):
			// An underscore inside a word never starts emphasis.
		case strings.IndexByte("\\`*_[]<>|&~#$", c) >= 0,
			strings.HasPrefix(text[i:], "://"),
			c == '.' && i >= 3 && strings.EqualFold(text[i-3:i], "www"):
			out.WriteByte('\\')
		}
		out.WriteByte(c)
		if (c == '@' || c == '#') && alphanumeric(text, i+1) {
			out.WriteString(wordJoiner)
		}
	}
	return out.String()
}

func alphanumeric(text string, i int) bool {
	return i < len(text) && text[i] < utf8.RuneSelf && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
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
