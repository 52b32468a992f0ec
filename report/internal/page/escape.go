package page

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shufflebench/shufflebench/internal/escape"
)

// wordJoiner is invisible and stops GitHub from reading "@name" as a mention
// or "#12" as a link, which a backslash does not.
const wordJoiner = "&#8288;"

// markdownText escapes text so that GitHub's Markdown shows it as it is.
func markdownText(text string) string {
	text = escape.Line(text)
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
